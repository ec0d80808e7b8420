"""Comparing what people type."""

import unicodedata


def fold(text: str) -> str:
    """Text without case, accents or punctuation, so that "São Paulo" equals "sao_paulo"."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
