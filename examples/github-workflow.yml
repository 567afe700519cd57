# Copy this to .github/workflows/evidence.yml, and set the repository variable EVIDENCE_GIT to the
# git URL that you install evidence from. Add a step that installs what your lanes need.
name: evidence
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  plan:
    runs-on: ubuntu-latest
    outputs:
      lanes: ${{ steps.list.outputs.lanes }}
    steps:
      - uses: actions/checkout@v5
      - name: Install evidence
        env:
          EVIDENCE_GIT: ${{ vars.EVIDENCE_GIT }}
        run: cargo install --locked --git "$EVIDENCE_GIT" --root "$RUNNER_TEMP/evidence" evidence-cli
      - uses: actions/upload-artifact@v4
        with:
          name: evidence-binary
          path: ${{ runner.temp }}/evidence/bin/evidence
      - run: echo "$RUNNER_TEMP/evidence/bin" >> "$GITHUB_PATH"
      # A name that has accepted counts gets a job too, so a renamed or deleted lane fails.
      - id: list
        shell: bash
        run: |
          listed=$(evidence list --json | jq --raw-output .name)
          accepted=$(git ls-files 'results/*/counts.json' | cut -d/ -f2)
          lanes=$(printf '%s\n' "$listed" "$accepted" | jq --raw-input --slurp --compact-output 'split("\n") - [""] | unique')
          echo "lanes=$lanes" >> "$GITHUB_OUTPUT"
      - name: Check the tables in the docs
        run: git ls-files -z '*.md' | xargs -0 --no-run-if-empty evidence docs --check

  lane:
    needs: plan
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        lane: ${{ fromJSON(needs.plan.outputs.lanes) }}
    env:
      LANE: ${{ matrix.lane }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: evidence-binary
          path: ${{ runner.temp }}/bin
      - name: Put evidence on PATH
        run: |
          chmod +x "$RUNNER_TEMP/bin/evidence"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      # `run` judges all that `check` does, and time slopes as well. A slope fails only when its
      # whole interval is past the limit, so a slow or noisy runner does not fail it.
      - name: Judge counts, answers and slopes
        run: evidence run --lane "$LANE"
