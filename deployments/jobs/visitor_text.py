"""Fitting the toolkit's messages to a visitor, who has no command line."""

import re

_FLAG = r"(?<![^\s(`])--[a-z]"
_IN_SENTENCE = r"(?:[^.]|\.(?=\S))*"
_ADVICE = re.compile(
    rf" \([^()]*{_FLAG}[^()]*\)"  # a parenthesis
    rf"|(?<=\.) {_IN_SENTENCE}{_FLAG}{_IN_SENTENCE}\.?"  # a sentence but the first
    rf"|; [^;.]*{_FLAG}{_IN_SENTENCE}"  # the rest of a sentence
)


def without_flags(text: str) -> str:
    """`text` without the advice in it that names a command-line flag."""
    return _ADVICE.sub("", text)
