format: 1
title: GPU programming
arch: 75
gpu: h100
handout: true
lab: {gateway: gate.example.edu, machines: [gpu1.example.edu]}
assignments:
  - name: stencil
    title: Blur
    arch: 80
    arguments:
      - {name: in, type: float, shape: [height, width], role: input, fill: {min: 0, max: 255}, picture: true}
      - {name: out, type: float, shape: [height, width], role: output, picture: true}
      - {name: scratch, shape: [4 * width + 65536], role: scratch}
      - {name: width, type: int}
      - {name: height, type: int}
    correctness:
      points: 50
      tolerance: {relative: 1e-6, absolute: 1e-6 * width}
      cases:
        - {width: 1, height: 1}
        - {width: 33, height: 127, hidden: true}
    efficiency:
      case: {width: 256, height: 384}
      targets:
        - {metric: bank_efficiency, min: 100, points: 15, if_absent: pass, requires: [global_store_efficiency]}
        - {metric: global_store_efficiency, min: 95, points: 15}
    speed:
      points: 20
      cases: [{width: 8192, height: 8192}]
      zero_at: 0.1
      full_at: 0.8
      award_estimate: false
      reference_copy_share: 0.95
    forbid: [cub, thrust]
    hints:
      - {when: bank-conflict, text: "..."}
      - {text: "always applies"}
    limits: {instructions: 50000000 + 1000 * width, host_seconds: 5, memory_mb: 2048, device_memory_mb: 4096, compile_seconds: 120, compile_memory_mb: 2048}
    deadline: {due: 2027-01-15 23:59, timezone: Europe/Berlin, grace_minutes: 15, percent_per_day: 10, max_percent: 100}
