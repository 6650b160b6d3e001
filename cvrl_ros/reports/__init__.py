"""Figures and HTML pages, made from tables."""
