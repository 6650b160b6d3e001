"""Starts `cvrl`. Nothing is imported until a Ctrl-C can be caught."""

import gc
import os
import sys


def main() -> None:
    try:
        # Imports make many objects and little garbage. Searching them takes much of a quick command's time.
        gc.set_threshold(100_000)
        os.environ.setdefault('PYDANTIC_DISABLE_PLUGINS', '1')  # or it reads the metadata of every installed package
        from cvrl_ros.system.interpreter import enter_venv

        enter_venv()
        stopped = None
        if sys.argv[1:2] == ['stop'] and '--help' not in sys.argv:
            # Before the parser, which takes longer to load than all the rest, and may refuse a typo.
            from cvrl_ros.system.stop_switch import try_stopping_real_rigs

            stopped = try_stopping_real_rigs()
        from cvrl_ros.system.priority import keep_blas_on_one_thread

        keep_blas_on_one_thread()
        from cvrl_ros.cli import main as command_line

        command_line.main(stopped)
    except KeyboardInterrupt:
        raise SystemExit(130) from None
    finally:
        gc.freeze()  # or Python would search them again as it ends


if __name__ == '__main__':
    main()
