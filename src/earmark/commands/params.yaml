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
