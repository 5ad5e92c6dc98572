"""YAML 1.2 text to plain data, and back."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode
from ruamel.yaml.representer import SafeRepresenter

from wheelleg_gym.errors import InputError

MAX_FILE_BYTES = 256 * 1024
MAX_VALUES = 50_000
MAX_DEPTH = 32


class _Representer(SafeRepresenter):
    def represent_sequence(self, tag: Any, sequence: Any, flow_style: Any = None) -> SequenceNode:
        """Write ranges and lists of names on one line, as people do."""
        return super().represent_sequence(tag, sequence, not any(isinstance(item, dict) for item in sequence))


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping that a settings file holds."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"{path} is too large; a settings file may have {MAX_FILE_BYTES // 1024} KiB")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, or is cut short; save it as UTF-8") from None
    data = parse_yaml(text, str(path))
    if not isinstance(data, dict):
        found = "is empty" if data is None else "holds no settings"
        raise InputError(f"{path} {found}; it should have lines of the form `key: value`")
    return data


def parse_yaml(text: str, source: str) -> Any:
    """Plain data from YAML text. `source` names the text in errors."""
    text = _with_plain_spaces(text, source)
    try:
        with warnings.catch_warnings(action="ignore"):  # such as a reused anchor, which YAML allows
            reader = _reader()
            root = reader.compose(text)
            if root is None:
                return None
            _check_size(root, source)
            return reader.constructor.construct_document(root)
    except InputError:
        raise
    except DuplicateKeyError as error:
        key = str(error.problem).split('"')[1]
        raise InputError(f"{source}, line {error.problem_mark.line + 1}: duplicate key {key!r}; keep one") from None
    except MarkedYAMLError as error:
        raise InputError(_describe(error, source)) from None
    except (YAMLError, ValueError, TypeError, KeyError, AssertionError) as error:
        raise InputError(f"{source} is not valid YAML: {str(error).partition(chr(10))[0]}") from None


def format_yaml(data: Any) -> str:
    writer = YAML(typ="safe", pure=True)
    writer.Representer = _Representer
    writer.default_flow_style = False
    writer.width = 120
    writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]  # order sets the action order
    stream = io.StringIO()
    writer.dump(data, stream)
    return stream.getvalue()


def _reader() -> YAML:
    reader = YAML(typ="safe", pure=True)
    reader.max_depth = MAX_DEPTH
    return reader


def _with_plain_spaces(text: str, source: str) -> str:
    """Read tabs between values, and the no-break spaces of pasted text, as spaces. A tab that indents has no width."""
    if indented := re.search(r"^ *\t[ \t]*(- |[^\s#][^#\n]*:(\s|$))", text, re.MULTILINE):
        line = text.count("\n", 0, indented.start()) + 1
        raise InputError(f"{source}, line {line}: indented with a tab; indent with spaces")
    return text.replace("\t", " ").replace("\N{NO-BREAK SPACE}", " ")


def _check_size(root: Node, source: str) -> None:
    """The parser shares what aliases repeat, so measure the document as its readers will see it."""
    pending = [(root, 0)]
    count = 0
    while pending:
        node, depth = pending.pop()
        if isinstance(node, MappingNode | SequenceNode):
            children = node.value if isinstance(node, SequenceNode) else [part for pair in node.value for part in pair]
            pending += [(child, depth + 1) for child in children]
            count += len(children)
        if count > MAX_VALUES or depth > MAX_DEPTH:
            raise InputError(
                f"{source} is too large with its aliases expanded; it may have {MAX_VALUES} values, {MAX_DEPTH} deep"
            )


def _describe(error: MarkedYAMLError, source: str) -> str:
    mark = error.problem_mark or error.context_mark
    place = f"{source}, line {mark.line + 1}" if mark else source
    problem = " ".join(str(error.problem or error.context).split())
    if "stream end" in problem or "end of stream" in problem:
        return f"{place}: the text ends too early; it is cut short, or a bracket or quote is left open"
    if "depth" in problem:
        return f"{source} is nested too deeply; it may be {MAX_DEPTH} deep"
    if "'`'" in problem:
        return f"{place}: a Markdown code fence is not YAML; delete the ``` lines"
    if "alias" in problem or "alias" in str(error.context):
        return f"{place}: {problem}; put quotes round a pattern that starts with *"
    return f"{place}: {problem}; check the indentation, colons and brackets"
