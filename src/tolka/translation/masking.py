from tolka.text.scripts import LETTER

__all__ = ["LETTER"]
