"""Data processing: what is lost about X when Y is turned into Z."""

from dataclasses import dataclass

from infometer.measures.dependence import mutual_information
from infometer.measures.joint import Axes, Joint, union
from infometer.measures.units import in_base, unit_name

_ROUNDING_NATS = 1e-13


@dataclass(frozen=True)
class DataProcessing:
    """Information about X along X → Y → Z, in logarithms of `base` (nats if `None`).

    The Markov condition is I(X;Z | Y) = 0. Z is sufficient if, in addition, I(X;Y | Z) = 0.
    The p-values test those two equalities on samples, and are `None` for a known distribution.
    """

    information_xy: float
    information_xz: float
    information_xz_given_y: float
    information_xy_given_z: float
    is_markov: bool
    is_sufficient: bool
    markov_p_value: float | None = None
    sufficiency_p_value: float | None = None
    base: float | None = None
    names: tuple[str, str, str] = ("X", "Y", "Z")

    @property
    def loss(self) -> float:
        """I(X;Y) − I(X;Z). Beyond rounding, it can be negative only where the Markov condition fails."""
        return self.information_xy - self.information_xz

    def __str__(self) -> str:
        x, y, z = self.names
        amounts = [
            (f"I({x}; {y})", self.information_xy),
            (f"I({x}; {z})", self.information_xz),
            ("loss", self.loss),
            (f"I({x}; {z} | {y})", self.information_xz_given_y),
            (f"I({x}; {y} | {z})", self.information_xy_given_z),
        ]
        rows = [(label, f"{amount:z.4f} {unit_name(self.base)}") for label, amount in amounts]
        rows.append((f"{x} -> {y} -> {z} is Markov", _verdict(self.is_markov, self.markov_p_value)))
        rows.append((f"{z} is sufficient", _verdict(self.is_sufficient, self.sufficiency_p_value)))
        width = max(len(label) for label, _ in rows)
        return "\n".join(f"{label:<{width}}  {value}" for label, value in rows)


def _verdict(holds: bool, p_value: float | None) -> str:
    if p_value is None:
        return "yes" if holds else "no"
    return f"{'not rejected' if holds else 'no'} (p = {p_value:.3g})"


def data_processing(
    joint: Joint, x: Axes, y: Axes, z: Axes, given: Axes, base: float | None, names: tuple[str, str, str]
) -> DataProcessing:
    """The exact result for a known distribution."""
    bypassing = mutual_information(joint, x, z, union(given, y))
    discarded = mutual_information(joint, x, y, union(given, z))
    return DataProcessing(
        information_xy=in_base(mutual_information(joint, x, y, given), base),
        information_xz=in_base(mutual_information(joint, x, z, given), base),
        information_xz_given_y=in_base(bypassing, base),
        information_xy_given_z=in_base(discarded, base),
        is_markov=bypassing <= _ROUNDING_NATS,
        is_sufficient=max(bypassing, discarded) <= _ROUNDING_NATS,
        base=base,
        names=names,
    )
