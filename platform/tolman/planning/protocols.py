"""The name under which a test's results are reported."""

from functools import cache

import yaml

from tolman.config import files
from tolman.config.schema import Config
from tolman.core.cell import Component
from tolman.core.identity import is_released

SHORT = "short"
"""The profile in which a protocol has other worlds and walks, and so a name of its own."""

OWN = "own"
"""The same for `exploration=own`."""


def protocol_name(config: Config, test: Component) -> str:
    """Such as `t2_detour-v3`, or `t2_detour-v3+short`, so that no table pools the two.

    A test whose code is not as released also gets that code's hash.
    """
    name = config.protocol or config.experiment
    name += f"+{SHORT}" if config.profile == SHORT else ""
    name += f"+{OWN}" if config.exploration == OWN else ""
    return name if is_released(test.source) else f"{name}+{test.source[:8]}"


@cache
def built_in_protocols() -> dict[str, str]:
    """Each one's caveat: what is known to pass it without a map, if it has been superseded."""
    found: dict[str, str] = {}
    for path in sorted(files.BUILT_IN.glob("experiment/*.yaml")):
        config = yaml.safe_load(path.read_bytes())
        found |= {config["protocol"]: ""} if "protocol" in config else {}
        found |= {name: old["caveat"] for name, old in config.get("protocols", {}).items()}
    return found
