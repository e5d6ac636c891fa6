"""Xcode's string catalogues, which hold every language in one JSON file."""

from collections.abc import Iterator

from pydantic import BaseModel, Field, ValidationError

from tolka.errors import Unreadable


class StringUnit(BaseModel):
    state: str = "translated"
    value: str = ""


class Localization(BaseModel):
    """One string, or its variations by plural category or device, with those of the substitutions in it."""

    string_unit: StringUnit | None = Field(None, alias="stringUnit")
    variations: dict[str, dict[str, "Localization"]] = {}
    substitutions: dict[str, "Localization"] = {}

    def units(self, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], StringUnit]]:
        """Each string, with the JSON keys that lead to it."""
        if self.string_unit:
            yield path, self.string_unit
        for kind, variations in self.variations.items():
            for name, variation in variations.items():
                yield from variation.units((*path, "variations", kind, name))
        for name, substitution in self.substitutions.items():
            yield from substitution.units((*path, "substitutions", name))


class String(BaseModel):
    should_translate: bool = Field(True, alias="shouldTranslate")
    localizations: dict[str, Localization] = {}

    def units(self, language: str) -> dict[tuple[str, ...], StringUnit]:
        return dict(self.localizations[language].units()) if language in self.localizations else {}


class StringCatalogue(BaseModel):
    source_language: str = Field(alias="sourceLanguage")
    strings: dict[str, String]

    def sources(self, key: str) -> dict[tuple[str, ...], StringUnit]:
        """A key is its own source text unless the file gives another."""
        if self.source_language in self.strings[key].localizations:
            return self.strings[key].units(self.source_language)
        return {(): StringUnit(value=key)}

    @property
    def languages(self) -> list[str]:
        found = (language for string in self.strings.values() for language in string.localizations)
        return list(dict.fromkeys([self.source_language, *found]))


def parse_xcstrings(text: str, name: str) -> StringCatalogue:
    try:
        return StringCatalogue.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{key}: " for key in first["loc"])[-200:]
        raise Unreadable(f"{name} is not a string catalogue: {place}{first['msg']}. Save it again in Xcode") from None
