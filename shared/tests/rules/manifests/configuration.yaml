---
apiVersion: compute.coreweave.com/v1alpha1
kind: NodePool
metadata: {name: latest}
spec: {instanceType: b200-8x, targetNodes: 1, gpu: {version: latest}}
---
apiVersion: compute.coreweave.com/v1alpha1
kind: NodePool
metadata: {name: dots}
spec: {instanceType: b200-8x, targetNodes: 1, gpu: {version: 580.105.08}}
---
apiVersion: compute.coreweave.com/v1alpha1
kind: NodePool
metadata: {name: image}
spec: {instanceType: b200-8x, targetNodes: 1, gpu: {version: "580"}, image: {name: x, kernel: k, releaseTrain: latest}}
---
apiVersion: compute.coreweave.com/v1alpha1
kind: NodePool
metadata: {name: days}
spec: {instanceType: b200-8x, targetNodes: 1, prefill: {timeout: 1d, maxNodes: 5}}
---
apiVersion: compute.coreweave.com/v1alpha1
kind: NodePool
metadata: {name: long}
spec: {instanceType: b200-8x, targetNodes: 1, computeClass: spot, prefill: {enabled: true, timeout: 25h}}
