# Four vLLM servers of two GPUs each. Written from vLLM's documentation, and not yet run.
# --profiler-config needs vLLM 0.13 or later.
name: vLLM, four instances
server:
  command: >-
    vllm serve Qwen/Qwen3-8B --host 127.0.0.1 --port {port} --tensor-parallel-size 2
    --no-enable-prefix-caching
    --profiler-config '{"profiler": "torch", "torch_profiler_dir": "{out}", "torch_profiler_with_stack": false}'
  ready: /health
  version: vllm --version
instances: 4
gpus_per_instance: 2
scenarios:
  chat:
    path: /v1/chat/completions
    concurrency: 8
    json:
      model: Qwen/Qwen3-8B
      messages: [{role: user, content: "{prompt}"}]
      max_tokens: 128
      ignore_eos: true      # every answer has the same length
      stream: true
    prompts:
      - Explain how a suspension bridge carries its load.
      - Write a short story about a lighthouse keeper.
  long_prompts:             # vLLM's own client
    command: >-
      vllm bench serve --model Qwen/Qwen3-8B --host 127.0.0.1 --port {port}
      --dataset-name random --random-input-len 4096 --random-output-len 64 --ignore-eos
      --num-prompts {requests} --max-concurrency 8 --save-result --save-detailed --result-dir {out}
requests: 200
profile: {start: /start_profile, stop: /stop_profile}
