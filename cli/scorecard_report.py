"""A model's scorecard as `model check` and `train` print it."""

from typing import TYPE_CHECKING

from .output import print_table

if TYPE_CHECKING:
    from ..planner.evaluation.scorecard import Scorecard


def print_scorecard(card: "Scorecard") -> None:
    """Print the card's measured figures as a table."""
    from ..planner.evaluation.scorecard import FIGURES

    figures = card.to_json()
    print(f"\nQuality, without foot locking, over {card.legs.legs} random legs of five seconds")
    print_table(
        [
            [f"  {label}", form.format(factor * figures[name])]
            for name, (label, form, factor) in FIGURES.items()
            if figures[name] is not None
        ]
    )
