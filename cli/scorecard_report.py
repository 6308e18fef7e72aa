"""A model's scorecard as `model check` and `train` print it."""

from typing import TYPE_CHECKING

from .output import print_table

if TYPE_CHECKING:
    from ..planner.scorecard import Scorecard

FIGURES = {
    "slide_mean": ("slide, mean", "{:.3f} m/s", 1),
    "slide_p95": ("slide, 95th percentile", "{:.3f} m/s", 1),
    "speed_error": ("speed error, worst leg", "{:.1f}%", 100),
    "direction_error_degrees": ("direction error, worst leg", "{:.1f}°", 1),
    "facing_error_degrees": ("facing error, worst leg", "{:.1f}°", 1),
    "deepest_toe": ("deepest toe below the floor", "{:.1f} cm", 100),
    "acceleration_p99": ("joint acceleration, 99th percentile", "{:.0f} m/s²", 1),
    "beyond_limits": ("frames beyond a joint limit", "{:.2f}%", 100),
    "stop_drift": ("drift after a stop", "{:.1f} cm", 100),
    "jog_speed": ("speed when asked for 2 m/s", "{:.2f} m/s", 1),
    "frechet_distance": ("Fréchet distance to captured walking", "{:.2f}", 1),
    "arm_error": ("arms from an unseen key pose", "{:.2f} rad", 1),
    "key_pose_error": ("joints from an unseen end pose", "{:.1f} cm", 100),
}
"""For each figure of `Scorecard.to_json`: its name, its form, and the factor to its unit."""


def print_scorecard(card: "Scorecard") -> None:
    figures = card.to_json()
    print(f"\nQuality, without foot locking, over {card.legs.legs} random legs of five seconds")
    print_table(
        [
            [f"  {label}", form.format(factor * figures[name])]
            for name, (label, form, factor) in FIGURES.items()
            if figures[name] is not None
        ]
    )
