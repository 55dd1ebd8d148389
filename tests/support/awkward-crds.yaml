# Legal schemas that trip generators. The instance at the end uses every field.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.odd-names.test}
spec:
  group: odd-names.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets, listKind: Widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: "Ends a docstring \"\"\" or a comment */ and has a backslash \\N{x}, `ticks`, ${x}, \0, \u202E, 😀\r\n\"\""
          required: [spec]
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 20}}}
            name: {type: string}
            opts: {type: string}
            self: {type: string}
            patch: {type: string}
            provider: {type: string}
            spec:
              type: object
              required: [from, defaulted]
              oneOf: [{required: [in]}, {required: [unused]}]
              properties:
                "-": {type: string}
                "-Xmx": {type: string}
                "-XX": {type: object, additionalProperties: {type: string}}
                "3d": {type: boolean}
                "__proto__": {type: string}
                "a.b/c": {type: string}
                "größe": {type: integer}
                "名前": {type: string}
                "say \"hi\"\\": {type: string}
                auto-scaler: {type: object, properties: {min: {type: integer}}}
                autoScaler: {type: object, properties: {max: {type: integer}}}
                sourceLabels: {type: string}
                source_labels: {type: integer}
                from: {type: string}
                in: {type: string}
                unused: {type: string}
                class: {type: string}
                property: {type: string}
                str: {type: string}
                list: {type: array, items: {type: string}}
                apply: {type: string}
                all: {type: boolean}
                build: {type: string}
                Widget: {type: string}
                port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
                anything: {x-kubernetes-preserve-unknown-fields: true}
                partly:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {known: {type: integer}}
                embedded: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                loose: {type: object, additionalProperties: true}
                byName: {type: object, additionalProperties: {type: array, items: {type: object, properties: {someKey: {type: number}}}}}
                action: {type: string, enum: [replace, Replace, REPLACE, "=", "", "a\"b"]}
                level: {type: integer, enum: [1, 2]}
                modes: {type: array, items: {type: string}, enum: [[a], [b]]}
                cleared: {type: string, nullable: true}
                defaulted: {type: object, default: {size: 3}, properties: {size: {type: integer}}}
                first: {type: object, properties: {deep: {type: object, properties: {key: {type: string}}}}}
                second: {type: object, properties: {key: {type: string}}}
            status: {type: object, properties: {loadBalancerIPs: {type: array, items: {type: string}}}}
    - {name: v1alpha1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgetspecs.odd-names.test}
spec:
  group: odd-names.test
  scope: Cluster
  names: {kind: WidgetSpec, plural: widgetspecs}
  versions:
    - {name: v1, served: true, storage: true, schema: &open {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    - {name: v2beta1, served: true, storage: false, schema: *open}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: accesslists.odd.names.test}
spec:
  group: odd.names.test
  scope: Namespaced
  names: {kind: AccessList, plural: accesslists}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {users: {type: array, items: {type: string}}}}}}}
---
apiVersion: odd-names.test/v1
kind: Widget
metadata: {name: full}
name: top
opts: top
self: top
patch: top
provider: top
spec:
  "-": dash
  "-Xmx": 2g
  "-XX": {UseG1GC: "true", snake_key: kept}
  "3d": false
  "__proto__": plain
  "a.b/c": dotted
  "größe": 0
  "名前": 😀
  "say \"hi\"\\": quoted
  auto-scaler: {min: 1}
  autoScaler: {max: 2}
  sourceLabels: camel
  source_labels: 7
  from: here
  in: there
  class: first
  property: mine
  str: text
  list: []
  apply: now
  all: true
  build: it
  Widget: capital
  port: http
  anything: [1, {two: 2.5}]
  partly: {known: 1, other_key: {}}
  embedded: {apiVersion: v1, kind: ConfigMap, metadata: {name: inner}, data: {a: b}}
  loose: {free: 1}
  byName: {a_b: [{someKey: 1.5}]}
  action: "="
  level: 2
  modes: [a]
  cleared: null
  defaulted: {size: 9007199254740991}
  first: {deep: {key: one}}
  second: {key: two}
