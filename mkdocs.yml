# `make docs` builds this. It first copies the pages to build/manual, laid out as in the repository, so
# that the same links work on GitHub and in the site; and the code to build/api, laid out as installed.
site_name: motionserve
docs_dir: build/manual
site_dir: build/site
use_directory_urls: false
strict: true
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}

theme:
  name: material
  font: false  # web fonts would come from another host
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/api]
          options:
            allow_inspection: false
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            filters: ["!^_", "!^model_config$"]

nav:
  - Overview: README.md
  - Contents: docs/index.md
  - docs/tutorial.md
  - examples/README.md
  - Make motion:
      [docs/planning.md, docs/directing.md, docs/actions.md, docs/scenes.md, docs/styles.md]
  - Your own motion: [docs/retargeting.md, docs/ik.md, docs/graphs.md, docs/training.md]
  - Robots: [docs/robots.md, docs/physics.md]
  - Serve it:
      - docs/viewer.md
      - docs/javascript.md
      - docs/hosting.md
      - docs/kubernetes.md
      - docs/load.md
      - docs/models.md
  - Reference:
      - docs/conventions.md
      - docs/formats.md
      - docs/toolkit.md
      - docs/protocol.md
      - docs/starter-model.md
      - docs/performance.md
      - docs/api/planner.md
      - docs/api/client.md
      - docs/api/motion.md
      - docs/api/models.md
  - The project: [docs/architecture.md, CONTRIBUTING.md, CHANGELOG.md]
