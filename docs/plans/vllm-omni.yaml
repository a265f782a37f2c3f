# Four vLLM-Omni video servers of two GPUs each. Written from vLLM-Omni's documentation, and not yet run.
name: vLLM-Omni, four instances
server:
  command: >-
    vllm serve Wan-AI/Wan2.2-TI2V-5B-Diffusers --omni --host 127.0.0.1 --port {port} --usp 2
    --enable-diffusion-pipeline-profiler
    --profiler-config '{"profiler": "torch", "torch_profiler_dir": "{out}", "torch_profiler_with_stack": false}'
  ready: /health
  version: python3 -m pip show vllm vllm-omni torch | grep -E '^(Name|Version):'
instances: 4
gpus_per_instance: 2
scenarios:
  short:                    # a job, which is polled
    path: /v1/videos
    multipart: &clip
      prompt: "{prompt}"
      size: 832x480
      num_frames: 33
      num_inference_steps: 20
      seed: 1
      # input_reference: {file: first-frame.png}
    prompts: &prompts
      - A red kite over a beach at dusk
      - A tram crossing a bridge in the rain
    job:
      poll: /v1/videos/{id}
      content: /v1/videos/{id}/content
  long:                     # one request, which waits for the video
    path: /v1/videos/sync
    multipart: {<<: *clip, num_frames: 81}
    prompts: *prompts
requests: 6
profile: {start: /start_profile, stop: /stop_profile}
