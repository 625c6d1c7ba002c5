# Include this in the .gitlab-ci.yml of the repository that holds your pools, and require pipelines to succeed.
# It needs the variables POOLDECK_DOWNLOAD, the address of the archive that `make dist` builds; READ_ONLY_KUBECONFIG,
# of the type File, whose user has deploy/read-only-role.yaml; and COMMENT_TOKEN, a project token with the scope api.
# With merge trains the job runs again just before the merge, against the cluster as it is then.
pooldeck-plan:
  image: buildpack-deps:stable-scm
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    POOLS: clusters/prod
    # If POOLS is a Terraform root module: terraform or tofu. Install it first, and give it its credentials.
    TERRAFORM: ""
    GIT_DEPTH: "0"
  before_script:
    - apt-get update -qq && apt-get install -y -qq jq
  script:
    - |
      set -eo pipefail
      # A runner keeps its checkout for the next job, so nothing is registered in it.
      plan="$CI_PROJECT_DIR/plan.md"
      rm -f "$plan"
      work="$(mktemp -d)"
      trap 'rm -rf "$work"' EXIT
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
      # In a pipeline for the merged result, HEAD is a merge with the target as it was.
      branch="${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-HEAD}"
      unpack "$CI_MERGE_REQUEST_DIFF_BASE_SHA" start
      unpack "$branch" branch
      # A fork has none of the variables, and needs none for this.
      if [ -z "$TERRAFORM" ] && [ "$(pool_files start)" = "$(pool_files branch)" ]; then
        echo '### ✅ This request touches no pool' | tee "$plan"
        exit 0
      fi
      if [ -z "$READ_ONLY_KUBECONFIG" ]; then
        echo 'This request changes pools, but its pipeline has no READ_ONLY_KUBECONFIG, as in a fork.'
        echo 'A member of the parent project has to run the pipeline there.'
        exit 1
      fi
      git fetch --quiet "$CI_REPOSITORY_URL" "refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
      target="$(git rev-parse FETCH_HEAD)"
      if ! merged="$(git merge-tree --write-tree "$target" HEAD)"; then
        echo '### ⛔ This request conflicts with its target, so it has no plan' | tee "$plan"
        exit 1
      fi
      unpack "$target" base
      unpack "$merged" merged
      curl --fail --silent --show-error --location "$POOLDECK_DOWNLOAD" | tar -xz --strip-components=1 -C "$work"
      cd "$work/merged"
      if [ -n "$TERRAFORM" ]; then
        "$TERRAFORM" -chdir="$POOLS" init -input=false
        "$TERRAFORM" -chdir="$POOLS" plan -input=false -lock=false -out="$work/tfplan"
        "$TERRAFORM" -chdir="$POOLS" show -json "$work/tfplan" >"$work/tfplan.json"
        set -- ../tfplan.json
      else
        set -- "$POOLS" --base "../base/$POOLS"
      fi
      ../pooldeck plan "$@" --kubeconfig "$READ_ONLY_KUBECONFIG" \
        --format markdown --fail-on ends-work --max-monthly-increase 250000 | tee "$plan"
  after_script:
    - |
      [ -n "$COMMENT_TOKEN" ] || exit 0
      # An older plan must not stand as if it were this one.
      [ -s plan.md ] || echo '### Pooldeck could not make a plan. See the log of the job.' >plan.md
      printf '\n<!-- pooldeck-plan -->\n' >>plan.md
      api() { curl --fail --silent --show-error --header "PRIVATE-TOKEN: $COMMENT_TOKEN" "$@"; }
      notes="$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      me="$(api "$CI_API_V4_URL/user" | jq .id)"
      own="map(select(.author.id == $me and (.body | contains(\"<!-- pooldeck-plan -->\"))))[0].id // empty"
      id="$(api "$notes?sort=asc&per_page=100" | jq "$own")"
      if [ -n "$id" ]; then
        api --request PUT "$notes/$id" --data-urlencode body@plan.md --output /dev/null
      elif ! grep -qx '### ✅ This request touches no pool' plan.md; then
        api --request POST "$notes" --data-urlencode body@plan.md --output /dev/null
      fi
