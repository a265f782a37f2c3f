import pytest


@pytest.mark.needs("torch")
def test_calls_inside_a_compiled_function_keep_one_graph(agent):
    run = agent.run("""
        import torch, stallwatch as sw
        graphs, tracker = [], sw.GoodputTracker()
        def backend(graph, inputs):
            graphs.append(graph)
            return graph
        @torch.compile(backend=backend, fullgraph=True)
        def forward(x):
            with sw.phase("inner"), sw.span("eval"), sw.step(), tracker.span("eval"):
                with sw.maybe_record_goodput(tracker, sw.GoodputEvent.EVAL):
                    y = x.sin()
                sw.metric("inside", y.sum())
                sw.record({"phase_times_s": {"a": 1.0}})
            return y + 1
        for _ in range(3):
            with sw.step():
                sw.metric("outside", forward(torch.zeros(3, requires_grad=True)).sum())
        assert len(graphs) == 1
    """)
    assert (run.numbers(), run.values("outside"), run.err) == ([1, 2, 3], [3, 3, 3], "")
    assert not run.find("phase") + run.find("span", "eval") + run.find("metric", "inside")
