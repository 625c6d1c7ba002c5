# Copy this to .github/workflows/ in the repository that holds your pools, and make the job a required check.
# It needs the variable POOLDECK_DOWNLOAD, the address of the archive that `make dist` builds, and the secret
# READ_ONLY_KUBECONFIG, whose user has deploy/read-only-role.yaml. docs/plan.md has the rest.
name: Node Pools

on:
  pull_request:
  # With a merge queue the plan is made again just before the merge, against the cluster as it is then.
  merge_group:

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: pooldeck-${{ github.ref }}
  cancel-in-progress: true

env:
  POOLS: clusters/prod
  # If POOLS is a Terraform root module: terraform or tofu. Install it first, and give it its credentials.
  TERRAFORM: ""

jobs:
  plan:
    runs-on: ubuntu-latest
    steps:
      # With all branches as they are now. The event's commits are those of when it was sent.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Plan the merge
        id: plan
        env:
          TARGET: ${{ github.event.merge_group.base_sha || format('origin/{0}', github.base_ref) }}
          POOLDECK_DOWNLOAD: ${{ vars.POOLDECK_DOWNLOAD }}
          READ_ONLY_KUBECONFIG: ${{ secrets.READ_ONLY_KUBECONFIG }}
        # Naming the shell turns on pipefail.
        shell: bash
        run: |
          work="$(mktemp -d "$RUNNER_TEMP/pooldeck.XXXXXX")"
          unpack() {
            GIT_INDEX_FILE="$work/$2.index" git read-tree "$1"
            GIT_INDEX_FILE="$work/$2.index" git checkout-index --all --prefix="$work/$2/"
            mkdir -p "$work/$2/$POOLS"
          }
          # The files that define, patch or list a pool. Without its zeros, UTF-16 can be searched.
          pool_files() {
            (cd "$work/$1" && find -L "$POOLS/" -type f | sort | while read -r file; do
              if tr -d '\0' <"$file" | grep -aE 'NodePool|compute\.coreweave|^resources:' >/dev/null; then
                sha256sum "$file"
              fi
            done)
          }
          start="$(git merge-base "$TARGET" HEAD)"
          unpack "$start" start
          unpack HEAD branch
          # Forks and Dependabot get no secret, and need none for this.
          if [ -z "$TERRAFORM" ] && [ "$(pool_files start)" = "$(pool_files branch)" ]; then
            echo 'untouched=true' >>"$GITHUB_OUTPUT"
            echo '### ✅ This request touches no pool' | tee "$RUNNER_TEMP/plan.md"
            exit 0
          fi
          if [ -z "$READ_ONLY_KUBECONFIG" ]; then
            echo 'This request changes pools, but its run has no READ_ONLY_KUBECONFIG, as for a fork or Dependabot.'
            echo 'Someone who may push to this repository has to open it from a branch here.'
            exit 1
          fi
          if ! merged="$(git merge-tree --write-tree "$TARGET" HEAD)"; then
            echo '### ⛔ This request conflicts with its target, so it has no plan' | tee "$RUNNER_TEMP/plan.md"
            exit 1
          fi
          unpack "$TARGET" base
          unpack "$merged" merged
          curl --fail --silent --show-error --location "$POOLDECK_DOWNLOAD" | tar -xz --strip-components=1 -C "$work"
          printf '%s' "$READ_ONLY_KUBECONFIG" >"$work/kubeconfig"
          cd "$work/merged"
          if [ -n "$TERRAFORM" ]; then
            "$TERRAFORM" -chdir="$POOLS" init -input=false
            "$TERRAFORM" -chdir="$POOLS" plan -input=false -lock=false -out="$work/tfplan"
            "$TERRAFORM" -chdir="$POOLS" show -json "$work/tfplan" >"$work/tfplan.json"
            set -- ../tfplan.json
          else
            set -- "$POOLS" --base "../base/$POOLS"
          fi
          ../pooldeck plan "$@" --kubeconfig ../kubeconfig \
            --format markdown --fail-on ends-work --max-monthly-increase 250000 | tee "$RUNNER_TEMP/plan.md"

      - name: Post the comment, or update it
        if: ${{ !cancelled() && github.event_name == 'pull_request' }}
        env:
          GH_TOKEN: ${{ github.token }}
          ISSUES: repos/${{ github.repository }}/issues
          NUMBER: ${{ github.event.pull_request.number }}
          UNTOUCHED: ${{ steps.plan.outputs.untouched }}
        shell: bash
        run: |
          cd "$RUNNER_TEMP"
          # An older plan must not stand as if it were this one.
          [ -s plan.md ] || echo '### Pooldeck could not make a plan. See the log of the job.' >plan.md
          printf '\n<!-- pooldeck-plan -->\n' >>plan.md
          own='.[] | select(.user.type == "Bot" and (.body | contains("<!-- pooldeck-plan -->"))) | .id'
          id="$(gh api --paginate "$ISSUES/$NUMBER/comments" --jq "$own" | tail -n 1)"
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$ISSUES/comments/$id" --field body=@plan.md
          elif [ -z "$UNTOUCHED" ]; then
            gh api --silent --method POST "$ISSUES/$NUMBER/comments" --field body=@plan.md
          fi
