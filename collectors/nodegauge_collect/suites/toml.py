"""The part of TOML that a suite can use, since Python has no reader of its own before 3.11.

That is keys with strings, numbers, booleans, arrays and inline tables, and `[[arrays of tables]]`.
"""

import json
import re
from typing import Any, Dict, List, NoReturn, Optional

from nodegauge_collect.errors import Refused

_GAP = re.compile(r"(?:\s|#[^\n]*)*")
_BLANKS = re.compile(r"[ \t]*")


class _TomlReader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.place = 0

    def refuse(self, wanted: str) -> NoReturn:
        line = self.text.count("\n", 0, self.place) + 1
        raise Refused(f"line {line}: expected {wanted}")

    def take(self, pattern: str, across_lines: bool = False) -> Optional[str]:
        gap = (_GAP if across_lines else _BLANKS).match(self.text, self.place)
        self.place = gap.end() if gap else self.place
        match = re.compile(pattern).match(self.text, self.place)
        if not match:
            return None
        self.place = match.end()
        return match[0]

    def expect(self, pattern: str, wanted: str, across_lines: bool = False) -> str:
        taken = self.take(pattern, across_lines)
        return self.refuse(wanted) if taken is None else taken

    def key(self) -> str:
        wanted = "KEY = VALUE or [[kernels]]"
        return self.expect(r"""[A-Za-z0-9_-]+|"[^"\\\n]*"|'[^'\n]*'""", wanted).strip("\"'")

    def pair(self, table: Dict[str, Any]) -> None:
        key = self.key()
        if key in table:
            self.refuse(f"{key} only once")
        self.expect("=", f"= after {key}")
        table[key] = self.value()

    def unescaped(self, inside: str) -> str:
        joined = re.sub(r"(\\\\)|\\[ \t]*\n\s*", lambda match: match[1] or "", inside)
        quoted = re.sub(r'(\\.)|"', lambda match: match[1] or '\\"', joined)
        try:
            return str(json.loads(f'"{quoted}"', strict=False))
        except ValueError:
            self.refuse("a known escape after the backslash")

    def string(self) -> Optional[str]:
        for marks, pattern in (
            (3, r'"""(?:[^"\\]|\\[\s\S]|"(?!""(?!")))*"""'),
            (3, r"'''[\s\S]*?'''(?!')"),
            (1, r'"(?:[^"\\\n]|\\.)*"'),
            (1, r"'[^'\n]*'"),
        ):
            written = self.take(pattern)
            if written is not None:
                inside = re.sub(r"\A\n", "", written[marks:-marks])
                return inside if written[0] == "'" else self.unescaped(inside)
        return None

    def array(self) -> List[Any]:
        items = []
        while self.take(r"\]", across_lines=True) is None:
            items.append(self.value())
            self.expect(r",|(?=\])", "a comma or ]", across_lines=True)
        return items

    def inline_table(self) -> Dict[str, Any]:
        table: Dict[str, Any] = {}
        while self.take(r"\}", across_lines=True) is None:
            self.pair(table)
            self.expect(r",|(?=\})", "a comma or }", across_lines=True)
        return table

    def value(self) -> Any:
        text = self.string()
        if text is not None:
            return text
        if self.take(r"\["):
            return self.array()
        if self.take(r"\{"):
            return self.inline_table()
        word = self.expect(
            r"(?:true|false|[+-]?[0-9]+(?:_[0-9]+)*(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?)(?![\w.])",
            'a number, a list, or text in quotes such as "2MiB"',
        )
        if word in ("true", "false"):
            return word == "true"
        return float(word) if re.search("[.eE]", word) else int(word)


def read_toml(text: str) -> Dict[str, Any]:
    reader = _TomlReader(text)
    document: Dict[str, Any] = {}
    table = document
    while reader.take(r"\Z", across_lines=True) is None:
        if reader.take(r"\[\["):
            key = reader.key()
            reader.expect(r"\]\]", "]]")
            if not isinstance(document.setdefault(key, []), list):
                reader.refuse(f"{key} only once")
            table = {}
            document[key].append(table)
        else:
            reader.pair(table)
        reader.expect(r"(?:#[^\n]*)?(?:\n|\Z)", "the end of the line")
    return document
