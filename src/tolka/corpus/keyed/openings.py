"""Telling a file of messages by its first characters. .ts and .arb also name languages, and .xml says nothing."""

import re

_PROLOGUE = r"\s*+(?:(?:<\?(?s:.*?)\?>|<!--(?s:.*?)-->|<!DOCTYPE[^\[>]*+(?:\[(?s:.*?)\])?\s*>)\s*+)*+"


def is_android(opening: str) -> bool:
    return bool(re.match(rf"{_PROLOGUE}<resources\b", opening))


def is_qt(opening: str) -> bool:
    return bool(re.match(rf"{_PROLOGUE}<TS\b", opening))


def is_json_object(opening: str) -> bool:
    return bool(re.match(r'\s*+(?:(?://.*+|/\*(?s:.*?)\*/)\s*+)*+\{\s*+["/}]', opening))
