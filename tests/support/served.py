"""`buckler serve` for as long as a `with` lasts."""

import contextlib
import re
import subprocess


@contextlib.contextmanager
def served(program, *flags, env=None):
    """Gives its address, on a port that the system chooses."""
    command = [program, "serve", "--port", "0", *map(str, flags)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=env) as server:
        try:
            said = ""
            while not (found := re.search(r"listening on (http://[\d.:]+)", said)):
                line = server.stderr.readline()
                assert line, said
                said += line
            yield found[1]
        finally:
            server.terminate()
