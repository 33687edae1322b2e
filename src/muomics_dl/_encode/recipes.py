"""The former name of `network_settings`, until its last caller has moved."""

from .settings import network_settings as make_recipe

__all__ = ["make_recipe"]
