# Names and text that mean something to the Go and TypeScript compilers, or to the generated code.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: records.hostile.test}
spec:
  group: hostile.test
  scope: Namespaced
  names: {kind: Record, plural: records}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: "# Heading\n\n  indented\n - item\n1. one\n``curled'' [link]: http://example.com\n\uFEFF"
          properties:
            handle: {type: string, description: "+build ignore\ngo:build ignore\n//go:generate false\nline a.go:1"}
            output: {type: object, properties: {output: {type: string}, whole: {type: string}}, description: "@ts-expect-error"}
            data: {type: object, properties: {data: {type: string}}, description: "/ starts, **/ ends *"}
            spec:
              type: object
              description: "trailing space \n\ttab\u2028separator\n@ts-expect-error"
              properties:
                extra: {type: string}
                format: {type: string}
                then: {type: string}
                at: {type: string}
                new: {type: string}
                constructor: {type: string}
                $kw: {type: array, items: {type: string}}
                $ref: {type: string}
                "back`tick, comma": {type: string}
                type: {type: string}
                nothing: {type: object}
                grid: {type: array, items: {type: array, items: {type: integer}}}
                limits: {type: object, additionalProperties: {x-kubernetes-int-or-string: true}}
                ports: {type: array, items: {x-kubernetes-int-or-string: true}}
                choices: {type: array, items: {type: string, enum: ["a | b", "*/"]}}
                groups: {type: object, additionalProperties: {type: array, items: {type: string}}}
---
apiVersion: hostile.test/v1
kind: Record
metadata: {name: full}
handle: mine
output: {output: inner, whole: part}
data: {data: inner}
spec:
  extra: more
  format: plain
  then: later
  at: noon
  new: old
  constructor: none
  $kw: [ref, "0"]
  $ref: "#/a"
  "back`tick, comma": kept
  type: odd
  nothing: {}
  grid: [[1, 2], []]
  limits: {cpu: 1, memory: 1Gi}
  ports: [80, http]
  choices: ["*/"]
  groups: {a: [b]}
