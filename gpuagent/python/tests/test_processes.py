"""Which processes report, and what becomes of a trainer whose agent misbehaves."""

import pytest

STEP = "import stallwatch as sw\nwith sw.step(): pass"


@pytest.mark.parametrize(
    ("env", "rank", "world_size"),
    [
        ({}, 0, 1),
        ({"RANK": "3", "WORLD_SIZE": "8", "SLURM_PROCID": "1"}, 3, 8),
        ({"RANK": "-1", "SLURM_PROCID": "1", "SLURM_NTASKS": "2"}, 1, 2),
    ],
)
def test_rank(agent, env, rank, world_size):
    run = agent.run(STEP, **env)
    assert {r["rank"] for r in run.records} == {rank}
    assert run.identity()["world_size"] == world_size


def test_a_launcher_reports_nothing(agent):
    assert agent.run("import stallwatch as sw\nsw.configure(params=5)").records == []


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_are_silent(agent, method):
    script = """
        import multiprocessing, sys, stallwatch as sw
        def work(steps):
            with sw.span("step" if steps else "decode"), sw.phase("inner"):
                sw.metric("worker", 1)
        def start(steps):
            worker = multiprocessing.get_context(sys.argv[1]).Process(target=work, args=(steps,))
            worker.start()
            worker.join()
            assert worker.exitcode == 0
        if __name__ == "__main__":
            start(False)
            with sw.step():
                start(sys.argv[1] != "forkserver")
    """
    assert [r["name"] for r in agent.run(script, method).records] == ["job_start", "step"]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_launchers_children_begin_one_attempt_each(agent, method):
    script = """
        import multiprocessing, os, sys, stallwatch as sw
        sw.configure(params=5)
        def train(rank):
            os.environ["RANK"] = str(rank)
            with sw.step():
                pass
        if __name__ == "__main__":
            with sw.span("training_preparation"):
                pass
            for rank in range(2):
                multiprocessing.get_context(sys.argv[1]).Process(target=train, args=(rank,)).start()
    """
    run = agent.run(script, method)
    assert sorted(r["rank"] for r in run.find("event", "job_start")) == [0, 1]
    assert sorted(r["rank"] for r in run.steps()) == [0, 1]
    assert run.values("params", rank=1) == [5]


def test_a_trainers_subprocess_is_no_restart(agent):
    script = f"{STEP}\nimport subprocess, sys\nsubprocess.run([sys.executable, '-c', {STEP!r}], check=True)"
    assert [r["name"] for r in agent.run(script).records] == ["job_start", "step"]


def test_an_agent_that_does_not_read_holds_nothing_up(agent):
    agent.reading.clear()
    script = """
        import stallwatch as sw
        sw._sender._EXIT_WAIT_S = 0.1
        with sw.step():
            for _ in range(250_000):
                with sw.phase("p"):
                    pass
        print(len(sw._session.session.sender.buffer))
    """
    assert int(agent.run(script).out) <= 200_001


def test_a_full_buffer_drops_phases_first_and_counts_them(agent):
    script = """
        import os, time, stallwatch as sw
        sw._session.DETAIL_LIMIT = sw._timers.DETAIL_LIMIT = 50
        for _ in range(3):
            with sw.step():
                for _ in range(100):
                    with sw.phase("p"):
                        pass
        os.rename(os.environ["REAL"], os.environ["STALLWATCH_SOCKET"])
    """
    run = agent.run(script, REAL=str(agent.path), STALLWATCH_SOCKET=f"{agent.path}-later")
    assert run.numbers() == [1, 2, 3]
    assert len(run.find("phase")) + sum(run.values("dropped_records", attrs={"where": "buffer"})) == 300
    assert len(run.find("phase")) < 51


def test_the_trainer_outlives_its_agent(agent):
    script = """
        import os, signal, socket, time, stallwatch as sw
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        with socket.socket(socket.AF_UNIX) as server:
            server.bind(os.environ["STALLWATCH_SOCKET"])
            server.listen()
            with sw.step():
                server.accept()[0].close()
        for _ in range(30):
            with sw.step():
                time.sleep(0.01)
    """
    assert agent.run(script, STALLWATCH_SOCKET="own").err == ""


def test_records_leave_without_waiting_for_the_exit(agent):
    assert agent.run(f"{STEP}\nimport os, time\ntime.sleep(2)\nos.kill(os.getpid(), 9)", exits=-9).numbers() == [1]


@pytest.mark.parametrize(("body", "complaint"), [("", ""), ("import absent_module", "absent_module")])
def test_the_users_sitecustomize_still_runs(agent, body, complaint):
    (agent.folder / "theirs").mkdir()
    (agent.folder / "theirs/sitecustomize.py").write_text(f"print('theirs')\n{body}")
    run = agent.run(STEP, PYTHONPATH=agent.folder / "theirs")
    assert (run.out, run.numbers()) == ("theirs\n", [1])
    assert complaint in run.err if complaint else run.err == ""
