"""Finds modules of a crate that import each other in a circle. A parent and its own children may.

A name counts as an import of the module that defines it, also when it is reached through a re-export.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

Name = tuple[str, ...]
NOT_CODE = re.compile(r'//[^\n]*|r#".*?"#|\'(?:\\.|[^\\\'])\'|"(?:\\.|[^\\"])*"', re.DOTALL)
USE = re.compile(r"\buse ([^;]+);")
PATH = re.compile(r"(?<![\w:])[a-z_]\w*(?:::\w+)+")
MACRO = re.compile(r"#\[macro_export\]\s*macro_rules! (\w+)")


def leaves(tree: str) -> Iterator[tuple[str, Name]]:
    """The names that a `use` binds, each with its path."""
    stack: list[Name] = [()]
    path: Name = ()
    alias = ""
    for token in re.findall(r"\bas \w+|\w+|[{},*]", tree + ","):
        if token == "{":
            stack.append(stack[-1] + path)
            path = ()
        elif token in ",}":
            if path:
                whole = stack[-1] + (() if path == ("self",) else path)
                yield alias or whole[-1], whole
            path, alias = (), ""
            if token == "}":
                stack.pop()
        elif token.startswith("as "):
            alias = token[3:]
        else:
            path += (token,)


class Crate:
    def __init__(self, source: Path) -> None:
        self.code: dict[Name, str] = {}
        for file in sorted(source.rglob("*.rs")):
            parts = file.relative_to(source).with_suffix("").parts
            if parts[0] != "bin":
                module = parts[:-1] if parts[-1] in ("mod", "lib") else parts
                self.code[module] = NOT_CODE.sub("", file.read_text()).split("#[cfg(test)]\nmod tests {")[0]
        self.bound = {
            module: dict(leaf for tree in USE.findall(code) for leaf in leaves(tree))
            for module, code in self.code.items()
        }
        for module, code in self.code.items():
            self.bound[()] |= {macro: ("crate", *module, "!") for macro in MACRO.findall(code)}

    def home(self, module: Name, path: Name) -> Name | None:
        """The module that defines what a path names, if that is in this crate."""
        first = path[0]
        if first not in ("crate", "super", "self", *self.bound[module]) and (*module, first) not in self.code:
            return None
        for at, part in enumerate(path):
            if part in ("crate", "super", "self"):
                module = {"crate": (), "super": module[:-1], "self": module}[part]
            elif (*module, part) in self.code:
                module = (*module, part)
            elif part in self.bound[module] and self.bound[module][part][0] != part:
                return self.home(module, self.bound[module][part] + path[at + 1 :])
            else:
                break
        return module

    def imports(self) -> dict[Name, dict[Name, set[str]]]:
        """For each module, the siblings that it or its children use, and the names that they use."""
        edges: dict[Name, dict[Name, set[str]]] = defaultdict(lambda: defaultdict(set))
        for module, code in self.code.items():
            inline = [tuple(path.split("::")) for path in PATH.findall(USE.sub("", code))]
            for path in [*self.bound[module].values(), *inline]:
                other = self.home(module, path) or ()
                depth = next((at for at, (a, b) in enumerate(zip(module, other, strict=False)) if a != b), None)
                if depth is not None:
                    edges[module[: depth + 1]][other[: depth + 1]].add(path[-1])
        return edges


def reaches(edges: dict[Name, dict[Name, set[str]]], start: Name, goal: Name) -> bool:
    seen, stack = {start}, [start]
    while stack:
        fresh = edges.get(stack.pop(), {}).keys() - seen
        seen |= fresh
        stack += fresh
    return goal in seen


def main() -> int:
    found = 0
    for source in sorted(Path(__file__).resolve().parent.parent.glob("*/src")):
        edges = Crate(source).imports()
        for module, others in sorted(edges.items()):
            for other, names in sorted(others.items()):
                if reaches(edges, other, module):
                    print(f"{source.parent.name}: {'::'.join(module)} -> {'::'.join(other)}: {' '.join(sorted(names))}")
                    found += 1
    print(f"{found} imports lie on a circle")
    return int(found > 0)


if __name__ == "__main__":
    sys.exit(main())
