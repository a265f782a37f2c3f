# Four SGLang video servers of two GPUs each. Written from SGLang's documentation and source, and not yet run.
# No routes for a profiler are documented for this server, so the report has stages but no traces.
name: SGLang diffusion, four instances
server:
  # Instances that start together would race for the same default master and scheduler ports.
  command: >-
    sglang serve --model-path Wan-AI/Wan2.1-T2V-1.3B-Diffusers --host 127.0.0.1 --port {port}
    --master-port $(({port} + 5)) --scheduler-port $(({port} + 10)) --num-gpus 2 --ulysses-degree 2
  env: {SGLANG_DIFFUSION_SYNC_STAGE_PROFILING: 1}
  ready: /health
  version: python3 -m pip show sglang torch | grep -E '^(Name|Version):'
instances: 4
gpus_per_instance: 2
scenarios:
  short:
    path: /v1/videos
    json: &clip {prompt: A red kite over a beach at dusk, size: 832x480, num_frames: 33, num_inference_steps: 20, seed: 1}
    job: &job
      poll: /v1/videos/{id}
      content: /v1/videos/{id}/content
  long:
    path: /v1/videos
    json: {<<: *clip, num_frames: 81}
    job: *job
requests: 6
