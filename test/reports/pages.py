"""Reads a report as a browser would."""

from html.parser import HTMLParser


class ParsedPage(HTMLParser):
    """Fails on a page that would load anything, or that holds a number which cannot be drawn."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.figures, self.text = set(), [], ''
        self.feed(path.read_text(encoding='utf-8'))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        for name, value in attributes:
            assert name not in ('href', 'src') or value.startswith(('#', 'data:'))
            assert name != 'd' or not ('nan' in value or 'inf' in value)
            if tag == 'svg' and name == 'aria-label':
                self.figures.append(value)

    def handle_data(self, data):
        self.text += data
