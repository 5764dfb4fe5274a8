# scripts/site copies the pages to docs_dir first.
site_name: weft
docs_dir: build/pages
site_dir: build/site
use_directory_urls: false

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.indexes, search.highlight]
extra_css: [docs/site.css]

markdown_extensions:
  - tables
  - pymdownx.superfences
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Overview: README.md
  - docs/tutorial.md
  - docs/install.md
  - Guides:
      - docs/numpy.md
      - docs/porting.md
      - docs/devices.md
      - docs/distributed.md
      - docs/recipes.md
      - Examples: docs/examples/README.md
  - Reference:
      - docs/reference/README.md
      - docs/reference/tensors.md
      - docs/reference/elementwise.md
      - docs/reference/views.md
      - docs/reference/reductions.md
      - docs/reference/products.md
      - docs/reference/indexing.md
      - docs/reference/networks.md
      - docs/reference/images.md
      - docs/reference/linalg.md
      - docs/reference/dynamic.md
      - docs/reference/interop.md
      - docs/reference/devices.md
      - docs/reference/distributed.md
      - docs/reference/eigen.md
  - docs/guarantees.md
  - docs/performance.md
  - docs/architecture.md
  - CHANGELOG.md
