"""Plots, drawn with Matplotlib, which is imported on first use."""

from .saving import check_plot_path, save_plot

__all__ = ["check_plot_path", "save_plot"]
