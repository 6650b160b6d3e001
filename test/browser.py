"""Drives headless Chromium through its DevTools protocol."""

import base64
import itertools
import json
import os
import re
import shutil
from contextlib import contextmanager

from websockets.sync.client import connect

from processes import PATIENCE, started, wait_for

CHROMIUM = shutil.which('chromium') or shutil.which('chromium-browser')
_FLAGS = (
    *('--headless', '--disable-gpu', '--disable-quic', '--no-first-run', '--disable-background-networking'),
    *('--disable-component-update', '--disable-sync', '--disable-extensions', '--disable-dev-shm-usage'),
    *('--no-proxy-server', '--remote-debugging-port=0'),
    *(('--no-sandbox',) if os.geteuid() == 0 else ()),  # It refuses to start as root otherwise.
)


def view_address(running):
    """What a started command has printed."""
    running.wait_for_output('Watch it at')
    return wait_for(lambda: re.search(r'http://127\.0\.0\.1:\d+/', running.output))[0]


class Browser:
    """With one tab."""

    def __init__(self, running, connection):
        self.running = running
        self._connection = connection
        self._numbers = itertools.count()
        self._session = {}
        self.events = []
        tab = self.call('Target.createTarget', url='about:blank')
        self._session = self.call('Target.attachToTarget', flatten=True, **tab)
        for domain in ('Runtime', 'Log', 'Network'):
            self.call(f'{domain}.enable')
        self.resize(1280, 900)

    def call(self, method, **parameters):
        number = next(self._numbers)
        self._connection.send(json.dumps({'id': number, 'method': method, 'params': parameters, **self._session}))
        while (answer := json.loads(self._connection.recv(PATIENCE))).get('id') != number:
            if 'webSocketFrame' not in answer['method']:
                self.events.append(answer)
        assert 'error' not in answer, answer
        return answer['result']

    def open(self, address):
        self.call('Page.navigate', url=address)

    def resize(self, width, height):
        self.call('Emulation.setDeviceMetricsOverride', width=width, height=height, deviceScaleFactor=1, mobile=False)

    def evaluate(self, expression):
        answer = self.call('Runtime.evaluate', expression=expression, returnByValue=True, awaitPromise=True)
        assert 'exceptionDetails' not in answer, answer
        return answer['result'].get('value')

    def text(self, selector='body'):
        """What can be seen of it."""
        return self.evaluate(f'document.querySelector("{selector}")?.innerText') or ''

    def attribute(self, selector, name):
        return self.evaluate(f'document.querySelector("{selector}")?.getAttribute("{name}")')

    def box(self, selector):
        return self.evaluate(f'document.querySelector("{selector}").getBoundingClientRect().toJSON()')

    def click(self, selector, across=0.5, down=0.5):
        box = self.box(selector)
        place = {'x': box['x'] + across * box['width'], 'y': box['y'] + down * box['height']}
        for kind in ('mousePressed', 'mouseReleased'):
            self.call('Input.dispatchMouseEvent', type=kind, button='left', clickCount=1, **place)

    def screenshot(self):
        return base64.b64decode(self.call('Page.captureScreenshot')['data'])


@contextmanager
def chromium(folder):
    with started(
        [CHROMIUM, *_FLAGS, f'--user-data-dir={folder}/profile'], folder / 'chromium.log', echo=False
    ) as running:
        running.wait_for_output('DevTools listening')
        address = wait_for(lambda: re.search(r'(ws://127\.0\.0\.1:\S+)\n', running.output))[1]
        with connect(address, max_size=None, max_queue=None, proxy=None, ping_interval=None) as connection:
            yield Browser(running, connection)
