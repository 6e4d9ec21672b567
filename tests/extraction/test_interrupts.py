import subprocess
import sys

INTERRUPT_A_CALL_THAT_NEVER_ENDS = """
import os, signal, threading
import polars
from rulcore.extraction.workers import start_workers

def endless(_):
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    threading.Event().wait()

try:
    with start_workers(1) as workers:
        list(workers.in_order([(endless, None)]))
except KeyboardInterrupt:
    os._exit(130)
"""


def test_ctrl_c_does_not_wait_for_a_batch():
    assert subprocess.run([sys.executable, "-c", INTERRUPT_A_CALL_THAT_NEVER_ENDS], timeout=60).returncode == 130
