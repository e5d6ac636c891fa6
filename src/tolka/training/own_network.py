"""What `network=` adds to a run's settings."""

from tolka.errors import TolkaError
from tolka.models.presets import CUSTOM, family_of
from tolka.settings import TrainSettings


class OwnSettings(TrainSettings):
    arch: str = "transformer"  # type: ignore[assignment]
    network: type


def with_network(settings: TrainSettings, network: type, fine_tunes: bool) -> OwnSettings:
    given = settings.given()
    if family_of(network) == CUSTOM and not fine_tunes:
        if foreign := sorted(given.keys() & {"arch", "size"}):
            raise TolkaError(f"{network.__name__} is no preset, so leave out {foreign[0]}=.")
        given["arch"] = CUSTOM
    return OwnSettings(network=network, **given)
