"""Which numbers a measure accepts."""

import math
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Domain:
    """An interval of finite numbers. Its ends belong to it unless `open`."""

    low: float = -math.inf
    high: float = math.inf
    open: bool = False

    def outside(self, values: Any) -> Any:
        """True for each entry that does not belong. NaN and infinities never do."""
        above = values > self.low if self.open or math.isinf(self.low) else values >= self.low
        below = values < self.high if self.open or math.isinf(self.high) else values <= self.high
        return (above & below) ^ True

    @property
    def words(self) -> str:
        if math.isinf(self.low) and math.isinf(self.high):
            return "finite numbers"
        if math.isinf(self.high):
            return f"numbers above {self.low:g}" if self.open else f"numbers of {self.low:g} or more"
        if math.isinf(self.low):
            return f"numbers below {self.high:g}" if self.open else f"numbers of {self.high:g} or less"
        if self.open:
            return f"numbers strictly between {self.low:g} and {self.high:g}"
        return f"numbers from {self.low:g} to {self.high:g}"


REAL = Domain()
NOT_NEGATIVE = Domain(0.0)
POSITIVE = Domain(0.0, open=True)
