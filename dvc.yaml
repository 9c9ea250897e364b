# `earmark systems` writes the stages that run `earmark stage`, and keeps any others.
stages:
  prepare:
    cmd: earmark stage prepare
    params:
    - params.yaml: null
    outs:
    - work/ready:
        cache: false
  index:
    cmd: earmark stage index
    deps:
    - work/ready
    - data/development
    - src/earmark/audio
    - src/earmark/corpus/blocks.py
    - src/earmark/corpus/check.py
    - src/earmark/corpus/findings.py
    - src/earmark/corpus/folders.py
    - src/earmark/corpus/folds.py
    - src/earmark/corpus/listing.py
    - src/earmark/corpus/locations.py
    - src/earmark/corpus/recordings.py
    - src/earmark/corpus/shortcuts.py
    - src/earmark/corpus/finding.py
    - src/earmark/corpus/rows.py
    - src/earmark/corpus/sources.py
    - src/earmark/project/stages/index.py
    params: [data.sample_rate, data.clip_seconds]
    outs: [work/index.json]
  features:
    cmd: earmark stage extract features
    deps:
    - data/development
    - work/index.json
    - src/earmark/audio
    - src/earmark/features
    - src/earmark/systems/inputs.py
    - src/earmark/project/stages/extract.py
    params: [profile, data.sample_rate, data.clip_seconds, features]
    outs: [work/features.npy]
  glte:
    cmd: earmark stage glte
    deps:
    - work/index.json
    - work/features.npy
    - src/earmark/corpus/blocks.py
    - src/earmark/features/segments.py
    - src/earmark/glte
    - src/earmark/systems/embedding.py
    - src/earmark/systems/system.py
    - src/earmark/project/stages/index.py
    - src/earmark/project/stages/glte.py
    params: [seed, profile, data.folds, glte]
    outs: [work/glte]
  glte_plus:
    cmd: earmark stage glte_plus
    deps:
    - work/index.json
    - work/features.npy
    - work/glte
    - src/earmark/corpus/blocks.py
    - src/earmark/features/segments.py
    - src/earmark/glte
    - src/earmark/systems/embedding.py
    - src/earmark/systems/system.py
    - src/earmark/project/stages/index.py
    - src/earmark/project/stages/glte.py
    params: [seed, profile, data.folds, glte]
    outs: [work/glte_plus]
  train-cnn:
    cmd: earmark stage train cnn
    deps:
    - work/index.json
    - work/glte
    - src/earmark/audio
    - src/earmark/corpus/blocks.py
    - src/earmark/corpus/check.py
    - src/earmark/corpus/findings.py
    - src/earmark/corpus/folders.py
    - src/earmark/corpus/folds.py
    - src/earmark/corpus/listing.py
    - src/earmark/corpus/locations.py
    - src/earmark/corpus/recordings.py
    - src/earmark/corpus/shortcuts.py
    - src/earmark/corpus/finding.py
    - src/earmark/corpus/rows.py
    - src/earmark/corpus/sources.py
    - src/earmark/project/stages/index.py
    - src/earmark/features
    - src/earmark/systems/inputs.py
    - src/earmark/project/stages/extract.py
    - src/earmark/features/segments.py
    - src/earmark/glte
    - src/earmark/systems/embedding.py
    - src/earmark/systems/system.py
    - src/earmark/project/stages/glte.py
    - src/earmark/networks/device.py
    - src/earmark/networks/training.py
    - src/earmark/systems/examples.py
    - src/earmark/systems/network_member.py
    - src/earmark/systems/calibration.py
    - src/earmark/systems/storage.py
    - src/earmark/project/stages/fit.py
    - src/earmark/project/stages/train.py
    - src/earmark/systems/glte_cnn.py
    - src/earmark/networks/pooling.py
    - src/earmark/networks/one_max.py
    - src/earmark/networks/winograd.py
    params: [seed, profile, data.folds, data.sample_rate, data.clip_seconds, cnn, glte, features]
    outs: [models/cnn, work/training/cnn]
  train-acnn:
    cmd: earmark stage train acnn
    deps:
    - work/index.json
    - work/glte
    - src/earmark/audio
    - src/earmark/corpus/blocks.py
    - src/earmark/corpus/check.py
    - src/earmark/corpus/findings.py
    - src/earmark/corpus/folders.py
    - src/earmark/corpus/folds.py
    - src/earmark/corpus/listing.py
    - src/earmark/corpus/locations.py
    - src/earmark/corpus/recordings.py
    - src/earmark/corpus/shortcuts.py
    - src/earmark/corpus/finding.py
    - src/earmark/corpus/rows.py
    - src/earmark/corpus/sources.py
    - src/earmark/project/stages/index.py
    - src/earmark/features
    - src/earmark/systems/inputs.py
    - src/earmark/project/stages/extract.py
    - src/earmark/features/segments.py
    - src/earmark/glte
    - src/earmark/systems/embedding.py
    - src/earmark/systems/system.py
    - src/earmark/project/stages/glte.py
    - src/earmark/networks/device.py
    - src/earmark/networks/training.py
    - src/earmark/systems/examples.py
    - src/earmark/systems/network_member.py
    - src/earmark/systems/calibration.py
    - src/earmark/systems/storage.py
    - src/earmark/project/stages/fit.py
    - src/earmark/project/stages/train.py
    - src/earmark/systems/glte_cnn.py
    - src/earmark/networks/pooling.py
    - src/earmark/networks/one_max.py
    - src/earmark/networks/winograd.py
    params: [seed, profile, data.folds, data.sample_rate, data.clip_seconds, acnn, glte, features]
    outs: [models/acnn, work/training/acnn]
  train-cnn_plus:
    cmd: earmark stage train cnn_plus
    deps:
    - work/index.json
    - work/glte
    - work/glte_plus
    - src/earmark/audio
    - src/earmark/corpus/blocks.py
    - src/earmark/corpus/check.py
    - src/earmark/corpus/findings.py
    - src/earmark/corpus/folders.py
    - src/earmark/corpus/folds.py
    - src/earmark/corpus/listing.py
    - src/earmark/corpus/locations.py
    - src/earmark/corpus/recordings.py
    - src/earmark/corpus/shortcuts.py
    - src/earmark/corpus/finding.py
    - src/earmark/corpus/rows.py
    - src/earmark/corpus/sources.py
    - src/earmark/project/stages/index.py
    - src/earmark/features
    - src/earmark/systems/inputs.py
    - src/earmark/project/stages/extract.py
    - src/earmark/features/segments.py
    - src/earmark/glte
    - src/earmark/systems/embedding.py
    - src/earmark/systems/system.py
    - src/earmark/project/stages/glte.py
    - src/earmark/networks/device.py
    - src/earmark/networks/training.py
    - src/earmark/systems/examples.py
    - src/earmark/systems/network_member.py
    - src/earmark/systems/calibration.py
    - src/earmark/systems/storage.py
    - src/earmark/project/stages/fit.py
    - src/earmark/project/stages/train.py
    - src/earmark/systems/glte_cnn.py
    - src/earmark/networks/pooling.py
    - src/earmark/networks/one_max.py
    - src/earmark/networks/winograd.py
    params: [seed, profile, data.folds, data.sample_rate, data.clip_seconds, cnn, glte, features]
    outs: [models/cnn_plus, work/training/cnn_plus]
  train-acnn_plus:
    cmd: earmark stage train acnn_plus
    deps:
    - work/index.json
    - work/glte
    - work/glte_plus
    - src/earmark/audio
    - src/earmark/corpus/blocks.py
    - src/earmark/corpus/check.py
    - src/earmark/corpus/findings.py
    - src/earmark/corpus/folders.py
    - src/earmark/corpus/folds.py
    - src/earmark/corpus/listing.py
    - src/earmark/corpus/locations.py
    - src/earmark/corpus/recordings.py
    - src/earmark/corpus/shortcuts.py
    - src/earmark/corpus/finding.py
    - src/earmark/corpus/rows.py
    - src/earmark/corpus/sources.py
    - src/earmark/project/stages/index.py
    - src/earmark/features
    - src/earmark/systems/inputs.py
    - src/earmark/project/stages/extract.py
    - src/earmark/features/segments.py
    - src/earmark/glte
    - src/earmark/systems/embedding.py
    - src/earmark/systems/system.py
    - src/earmark/project/stages/glte.py
    - src/earmark/networks/device.py
    - src/earmark/networks/training.py
    - src/earmark/systems/examples.py
    - src/earmark/systems/network_member.py
    - src/earmark/systems/calibration.py
    - src/earmark/systems/storage.py
    - src/earmark/project/stages/fit.py
    - src/earmark/project/stages/train.py
    - src/earmark/systems/glte_cnn.py
    - src/earmark/networks/pooling.py
    - src/earmark/networks/one_max.py
    - src/earmark/networks/winograd.py
    params: [seed, profile, data.folds, data.sample_rate, data.clip_seconds, acnn, glte, features]
    outs: [models/acnn_plus, work/training/acnn_plus]
  evaluate:
    foreach: [cnn, acnn, cnn_plus, acnn_plus]
    do:
      cmd: earmark stage evaluate ${item}
      deps:
      - work/index.json
      - work/training/${item}
      - src/earmark/evaluation/canvas.py
      - src/earmark/evaluation/intervals.py
      - src/earmark/evaluation/pictures.py
      - src/earmark/evaluation/record.py
      - src/earmark/evaluation/scores.py
      - src/earmark/evaluation/spreadsheet.py
      - src/earmark/corpus/blocks.py
      - src/earmark/project/stages/index.py
      - src/earmark/project/stages/evaluate.py
      params: [data.name]
      outs: ['results/${item}/record.json', 'results/${item}/pictures']
      metrics:
      - results/${item}/metrics.json:
          cache: false
      plots:
      - results/${item}/predictions.csv:
          template: confusion
          x: predicted
          y: scene_label
      - results/${item}/curves.csv:
          x: epoch
          y: loss
  track:
    cmd: earmark stage track
    deps:
    - results/cnn/record.json
    - results/acnn/record.json
    - results/cnn_plus/record.json
    - results/acnn_plus/record.json
    outs:
    - mlruns/tracked.json:
        cache: false
        persist: true
