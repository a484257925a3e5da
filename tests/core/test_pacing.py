import threading

from engine import pacing


def test_only_background_work_waits_for_an_urgent_answer(monkeypatch):
    monkeypatch.setattr(pacing, "_LONGEST_PAUSE_SECONDS", 600)
    order, started = [], threading.Event()

    def work():
        pacing.run_in_background()
        started.set()
        pacing.give_way()
        order.append("background")

    worker = threading.Thread(target=work)
    with pacing.urgently():
        worker.start()
        started.wait()
        worker.join(0.05)
        pacing.give_way()
        order.append("answer")
    worker.join()
    assert order == ["answer", "background"]
