# A workflow for a project that uses cltape. Copy it to .github/workflows/, replace `make` and `./app`,
# and set the repository variable CLTAPE_REPOSITORY to the Git repository that cltape is installed from.
name: OpenCL devices
on: [push, pull_request]
permissions:
  contents: read
env:
  SOURCE: ${{ vars.CLTAPE_REPOSITORY }}

jobs:
  test:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v5
      - run: sudo apt-get update && sudo apt-get install -y clang ocl-icd-opencl-dev pocl-opencl-icd
      - run: cargo install --locked --git "$SOURCE" cltape
      - run: make
      - run: cltape test --shard ${{ matrix.shard }}/2 --junit junit.xml --html test.html
      - name: Show the results in the summary of the run
        if: ${{ !cancelled() && hashFiles('junit.xml') != '' }}
        uses: mikepenz/action-junit-report@v6
        with:
          report_paths: junit.xml
          detailed_summary: true
          # This needs no permission to write, so it also works for a pull request from a fork.
          annotate_only: true
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v5
        with:
          name: cltape-test-${{ matrix.shard }}
          path: |
            junit.xml
            test.html

  check:
    runs-on: ubuntu-24.04
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v5
      - run: sudo apt-get update && sudo apt-get install -y clang ocl-icd-opencl-dev
      - run: cargo install --locked --git "$SOURCE" cltape
      - run: make CFLAGS=-g
      - run: cltape check --sarif cltape.sarif --html check.html -- ./app
      - name: Show the findings beside their lines
        if: ${{ !cancelled() && hashFiles('cltape.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: cltape.sarif
          category: cltape
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v5
        with:
          name: cltape-check
          path: |
            cltape.sarif
            check.html
