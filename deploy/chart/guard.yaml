# The objects that put the guard into a cluster. The chart and `pooldeck guard` both start from this file, and add the
# names, the webhook's clientConfig, and the policy's first two variables: `protected` and `exempt`.
# For the chart, where the settings have no list. A test holds it to Pooldeck's own default.
exempt: ["system:*", "system:serviceaccount:kube-system:*", "system:serviceaccount:cw-*"]
webhook:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  webhooks:
    - name: guard.pooldeck.dev
      admissionReviewVersions: [v1]
      # While Pooldeck is down, writes pass.
      failurePolicy: Ignore
      timeoutSeconds: 10
      # A refused dry run opens a blocked change, but changes nothing in the cluster.
      sideEffects: NoneOnDryRun
      rules:
        - apiGroups: [compute.coreweave.com]
          apiVersions: [v1alpha1]
          operations: [CREATE, UPDATE, DELETE]
          resources: [nodepools, nodepools/scale]
      matchConditions:
        # Labels are never refused. They come so that the history has their user.
        - name: changes-the-spec-schedule-or-labels
          expression: >-
            request.operation != 'UPDATE' || object.?spec != oldObject.?spec
            || object.metadata.?labels != oldObject.metadata.?labels
            || object.metadata.?annotations[?'pooldeck.dev/schedule']
            != oldObject.metadata.?annotations[?'pooldeck.dev/schedule']
policy:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  spec:
    failurePolicy: Fail
    matchConstraints:
      # No resourceNames: a delete of all pools at once has no name.
      resourceRules:
        - apiGroups: [compute.coreweave.com]
          apiVersions: [v1alpha1]
          operations: [UPDATE, DELETE]
          resources: [nodepools, nodepools/scale]
    variables:
      - name: isExempt
        expression: >-
          variables.exempt.exists(pattern, pattern.endsWith('*')
          ? request.userInfo.username.startsWith(pattern.replace('*', ''))
          && !(request.userInfo.username in ['system:serviceaccount:kube-system:namespace-controller',
          'system:serviceaccount:kube-system:generic-garbage-collector'])
          && request.userInfo.username.startsWith('system:serviceaccount:')
          == pattern.startsWith('system:serviceaccount:')
          : request.userInfo.username == pattern)
      # Pooldeck's reviews, which have to work for a protected pool too.
      - name: isReview
        expression: >-
          request.dryRun && (request.options.?fieldManager.orValue('') == 'pooldeck-review'
          || request.options.?gracePeriodSeconds.orValue(0) == 7665)
      # In Nodes, before and after. A Scale omits zero.
      - name: sizes
        expression: >-
          [dyn(oldObject), dyn(object)].map(pool, pool.kind == 'Scale' ? pool.spec.?replicas.orValue(0)
          : has(pool.spec.targetRacks) ? pool.spec.targetRacks * 18
          : pool.spec.?autoscaling.orValue(false) && pool.spec.?maxNodes.orValue(0) < pool.spec.?targetNodes.orValue(0)
          ? pool.spec.?maxNodes.orValue(0) : pool.spec.?targetNodes.orValue(0))
      # 0 where it is unknown, or does not tell what would go, as with racks that are short of Nodes.
      - name: present
        expression: >-
          dyn(oldObject).kind == 'Scale' ? dyn(oldObject).?status.?replicas.orValue(0)
          : has(dyn(oldObject).spec.targetRacks) ? 0 : dyn(oldObject).?status.?currentNodes.orValue(0)
    validations:
      # A lower target that only withdraws a request for more Nodes is no shrink.
      - expression: >-
          !(oldObject.metadata.name in variables.protected) || variables.isExempt || variables.isReview
          || has(oldObject.metadata.deletionTimestamp)
          || request.operation == 'UPDATE' && (variables.sizes[1] >= variables.sizes[0]
          || variables.present > 0 && variables.sizes[1] >= variables.present)
        reason: Forbidden
        messageExpression: >-
          oldObject.metadata.name + ' is protected. To unprotect it, take it out of protectedPools in the settings of'
          + ' Pooldeck, and then upgrade the chart or apply `pooldeck guard` again.'
binding:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  spec:
    validationActions: [Deny]
