"""Runs each benchmark in a process of its own, so that none inherits another's threads or memory."""

import pkgutil
import subprocess
import sys
from pathlib import Path

folder = Path(__file__).parent
failed = []
for module in pkgutil.iter_modules([str(folder)]):
    if module.name != '__main__' and 'def main(' in (folder / f'{module.name}.py').read_text(encoding='utf-8'):
        print(f'\n# python -m benchmarks.{module.name}', flush=True)
        if subprocess.run([sys.executable, '-m', f'benchmarks.{module.name}'], check=False).returncode:
            failed.append(module.name)
sys.exit(f'failed: {", ".join(failed)}' if failed else 0)
