seed: 0

# Which of the `fast` and `paper` blocks below applies. `paper` has the reports' own settings.
profile: fast

# How many misheard clips each MLflow run holds as audio. With 0, no audio leaves the project.
logged_clips: 3

# `earmark data use` writes this section.
data:
  name: demo
  sample_rate: 16000
  clip_seconds: 4.0
  folds: [fold1, fold2, fold3, fold4]

submission:
  challenge: dcase2017  # or dcase2018
  source_code: null  # an address, if your code is public
  report: null  # the path of your technical report, a PDF, which goes in the zip
  authors:
  - lastname: Lastname
    firstname: Firstname
    email: name@example.org
    corresponding: true
    affiliation:
      abbreviation: Institute
      institute: Institute
      department: null
      location: null

# `earmark systems` adds the blocks of the systems that it selects. Your own go under `own:`.

features:
  noise_floor: 0.01  # the share of each bin's power that noise subtraction leaves

glte:
  ambiguity_threshold: 0.2  # 1 gives the plain label tree
  node_budget: 2.0  # the most split nodes, as a multiple of the plain tree's
  fast:
    views: [location, location]  # what each view of the training clips is blocked by
    blocks: 4
    deals: 16
    trees_per_block: 1
    test_trees: 0  # with 0, the views' trees embed the test clips too
    confusion_trees: 10
    max_rows: 4000  # segments that one tree learns from
    min_leaf: 3
  paper:
    views: [location, clip]
    blocks: 10
    deals: 1
    trees_per_block: 200
    test_trees: 200
    confusion_trees: 200
    max_rows: null
    min_leaf: 1

cnn:  # and cnn_plus
  widths: [3, 5, 7]
  filters: 500
  dropout: 0.5
  l2: 0.001
  batch_size: 50
  svm_c: 0.1
  fast:
    epochs: 15
    learning_rate: 0.003
    cosine_decay: true
    column_share: 0.33  # the network reads so many of an image's main directions
    time_share: 0.5  # and learns from random stretches of this length
    epoch_segments: 200000  # an epoch of a larger corpus draws a part of it
  paper:
    epochs: 500
    learning_rate: 0.0001
    cosine_decay: false
    column_share: 1
    time_share: 1
    epoch_segments: null

acnn:  # and acnn_plus
  width: 5
  filters: 500
  attention_size: 40
  dropout: 0.2
  l2: 0.001
  batch_size: 50
  svm_c: 0.1
  fast:
    epochs: 12
    learning_rate: 0.004
    cosine_decay: true
    column_share: 0.33
    time_share: 0.5
    epoch_segments: 200000
  paper:
    epochs: 500
    learning_rate: 0.0001
    cosine_decay: false
    column_share: 1
    time_share: 1
    epoch_segments: null
