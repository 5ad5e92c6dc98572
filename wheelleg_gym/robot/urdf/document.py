"""A URDF file as XML elements that know their line."""

import re
from io import BytesIO
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.sax import ContentHandler, SAXParseException
from xml.sax.xmlreader import AttributesImpl

import defusedxml.sax
import numpy as np
from defusedxml import DefusedXmlException

from wheelleg_gym.errors import InputError

MAX_FILE_BYTES = 5_000_000
_LINE = " line"  # no XML attribute can have this name


class _Builder(ContentHandler):
    """SAX leaves prefixes alone, so vendor tags need no namespace declaration."""

    def __init__(self) -> None:
        super().__init__()
        self.tree = TreeBuilder()

    def startElement(self, name: str, attrs: AttributesImpl) -> None:
        self.tree.start(name, {**attrs, _LINE: str(self._locator.getLineNumber())})  # type: ignore[attr-defined]

    def endElement(self, name: str) -> None:
        self.tree.end(name)


def read_document(path: Path) -> Element:
    builder = _Builder()
    try:
        if not path.is_file():
            raise InputError("no such file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"a URDF may have at most {MAX_FILE_BYTES // 10**6} MB; remove what is not the robot")
        _parse(_without_comments(path.read_bytes()), builder)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})") from None
    robot = builder.tree.close()
    if robot.tag != "robot":
        raise InputError(f"the top element is <{robot.tag}>, but a URDF's is <robot>")
    for element in robot.iter():
        if element.tag.startswith("xacro:"):
            raise _unexpanded(element, f"<{element.tag}>")
    return robot


def _without_comments(data: bytes) -> bytes:
    """People put `--` in comments and a licence before the declaration, which XML forbids. Line numbers stay."""
    data = re.sub(rb"(?s)<!--.*?(?:-->|\Z)", lambda comment: b"\n" * comment[0].count(b"\n"), data)
    return re.sub(rb"\A(\xef\xbb\xbf|)(\s+)(<\?xml\s[^>]*>)", rb"\1\3\2", data)


def _parse(data: bytes, builder: _Builder) -> None:
    try:
        defusedxml.sax.parse(BytesIO(data), builder)
    except SAXParseException as error:
        raise InputError(
            f"line {error.getLineNumber()}: {error.getMessage()}; the file must be whole, valid XML saved as UTF-8"
        ) from None
    except DefusedXmlException:
        raise InputError("XML entities are not allowed; write their values out and remove the DOCTYPE") from None
    except (ValueError, LookupError) as error:
        raise InputError(f"{error}; save the file as UTF-8, and say so in its first line") from None


def fault(element: Element, message: str) -> InputError:
    return InputError(f"line {element.get(_LINE)}: {message}")


def child(element: Element, tag: str) -> Element:
    found = element.find(tag)
    if found is None:
        raise fault(element, f"<{element.tag}> needs a <{tag}> element")
    return found


def text(element: Element, attribute: str) -> str:
    value = element.get(attribute, "").strip()
    if not value:
        raise fault(element, f"<{element.tag}> needs a {attribute} attribute")
    if "${" in value:
        raise _unexpanded(element, value)
    return value


def numbers(
    element: Element | None, attribute: str, count: int, default: tuple[float, ...] | None = None, largest: float = 1e9
) -> np.ndarray:
    if element is None or (default is not None and not element.get(attribute, "").strip()):
        return np.array(default, dtype=float)
    value = text(element, attribute)
    try:
        values = np.array(value.split(), dtype=float)
    except ValueError:
        values = np.empty(0)
    if len(values) != count or not (np.abs(values) <= largest).all():
        wanted = "one number" if count == 1 else f"{count} numbers with spaces between"
        raise fault(element, f"<{element.tag}> has {attribute}={value[:60]!r}; write {wanted}, such as -0.25 or 1e-3")
    return values


def number(element: Element | None, attribute: str, default: float | None = None, largest: float = 1e9) -> float:
    return float(numbers(element, attribute, 1, None if default is None else (default,), largest)[0])


def _unexpanded(element: Element, what: str) -> InputError:
    return fault(element, f"{what} is unexpanded xacro; run `xacro FILE > robot.urdf` and use the result")
