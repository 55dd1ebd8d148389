{{/*
kubewright adds this file to its private copy of a chart. The rewritten templates call these helpers, which talk to
kubewright through `lookup`. See rewrite.py for the callers, and generated/recorder.py for the other end.

A helper that stands in for a function gets a dict with "arguments". `include` can only return text, so the helper
puts its result into that dict and prints the key.
*/}}

{{/* Send the dict, and put the reply into it. */}}
{{- define "kubewright.send" -}}
  {{- $_ := set . "reply" (lookup "kubewright.dev/v1" "Message" "" (toJson . | b64enc | replace "/" "_")) -}}
{{- end -}}

{{/* At the head of each template: set the revision, and say which template runs. */}}
{{- define "kubewright.start" -}}
  {{- if kindIs "map" .context -}}
    {{- if kindIs "map" .context.Release -}}
      {{- $_ := set .context.Release "Revision" .revision -}}
    {{- end -}}
    {{- if and .announce (kindIs "map" .context.Template) -}}
      {{- include "kubewright.send" (dict "type" "template" "name" .context.Template.Name) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{/* At the head of a loop's body: say whose turn it is. A map's key names an item, or else the item itself does. */}}
{{- define "kubewright.iterate" -}}
  {{- $message := dict "type" "iterate" "site" .site -}}
  {{- if kindIs "string" .key -}}
    {{- $_ := set $message "name" .key -}}
  {{- else if kindIs "string" .item -}}
    {{- $_ := set $message "name" .item -}}
  {{- else if kindIs "int" .item -}}
    {{- $_ := set $message "position" .item -}}
  {{- else -}}
    {{- $item := .item -}}
    {{- if kindIs "map" $item -}}
      {{- range list "id" "login" "user" "username" "name" -}}
        {{- if and (index $item .) (kindIs "string" (index $item .)) -}}
          {{- $_ := set $message "name" (index $item .) -}}
        {{- end -}}
      {{- end -}}
    {{- end -}}
    {{- $_ := set $message "digest" (toJson $item | sha256sum) -}}
  {{- end -}}
  {{- include "kubewright.send" $message -}}
{{- end -}}

{{/* The chart asks whether this is an install or an upgrade. */}}
{{- define "kubewright.phase" -}}
  {{- include "kubewright.send" (dict "type" "phase") -}}
{{- end -}}

{{- define "kubewright.leave" -}}
  {{- include "kubewright.send" (dict "type" "leave" "site" .) -}}
{{- end -}}

{{- define "kubewright.include" -}}
  {{- $name := index .arguments 0 -}}
  {{- include "kubewright.send" (dict "type" "enter" "site" .site "name" $name "checksum" .checksum) -}}
  {{- $_ := set . "result" (include $name (index .arguments 1)) -}}
  {{- include "kubewright.leave" .site -}}
  result
{{- end -}}

{{/* The text that `tpl` gets is known only now, so kubewright rewrites it now. */}}
{{- define "kubewright.tpl" -}}
  {{- $text := index .arguments 0 -}}
  {{- if contains "{{" $text -}}
    {{- $message := dict "type" "tpl" "site" .site "text" $text -}}
    {{- include "kubewright.send" $message -}}
    {{- $_ := set . "result" (tpl $message.reply.value (index .arguments 1)) -}}
    {{- include "kubewright.leave" .site -}}
  {{- else -}}
    {{- $_ := set . "result" (tpl $text (index .arguments 1)) -}}
  {{- end -}}
  result
{{- end -}}

{{/* Sprig's `values` has no fixed order. */}}
{{- define "kubewright.values" -}}
  {{- $map := index .arguments 0 -}}
  {{- $values := list -}}
  {{- range keys $map | sortAlpha -}}
    {{- $values = append $values (index $map .) -}}
  {{- end -}}
  {{- $_ := set . "result" $values -}}
  result
{{- end -}}

{{/* A random function. Where kubewright has no value for it, Helm computes one and reports it. */}}
{{- define "kubewright.call" -}}
  {{- $message := dict "type" "call" "site" .site "function" .function "arguments" .arguments -}}
  {{- include "kubewright.send" $message -}}
  {{- if not (hasKey $message.reply "value") -}}
    {{- include "kubewright.compute" . -}}
    {{- include "kubewright.send" (dict "type" "result" "value" .result) -}}
  {{- else if eq .function "now" -}}
    {{- $_ := set . "result" (mustToDate "2006-01-02T15:04:05.999999999Z07:00" $message.reply.value) -}}
  {{- else if eq .function "randInt" -}}
    {{- $_ := set . "result" (int $message.reply.value) -}}
  {{- else -}}
    {{- $_ := set . "result" $message.reply.value -}}
  {{- end -}}
  result
{{- end -}}

{{- define "kubewright.compute" -}}
  {{- $a := .arguments -}}
  {{- $result := "" -}}
  {{- $authority := "" -}}
  {{- if hasPrefix "genSignedCert" .function -}}
    {{- $authority = buildCustomCert (b64enc (index $a 4).Cert) (b64enc (index $a 4).Key) -}}
  {{- end -}}
  {{- if eq .function "bcrypt" -}}
    {{- $result = bcrypt (index $a 0) -}}
  {{- else if eq .function "htpasswd" -}}
    {{- $result = htpasswd (index $a 0) (index $a 1) -}}
  {{- else if eq .function "encryptAES" -}}
    {{- $result = encryptAES (index $a 0) (index $a 1) -}}
  {{- else if eq .function "genPrivateKey" -}}
    {{- $result = genPrivateKey (index $a 0) -}}
  {{- else if eq .function "genCA" -}}
    {{- $result = genCA (index $a 0) (int (index $a 1)) -}}
  {{- else if eq .function "genCAWithKey" -}}
    {{- $result = genCAWithKey (index $a 0) (int (index $a 1)) (index $a 2) -}}
  {{- else if eq .function "genSelfSignedCert" -}}
    {{- $result = genSelfSignedCert (index $a 0) (index $a 1) (index $a 2) (int (index $a 3)) -}}
  {{- else if eq .function "genSelfSignedCertWithKey" -}}
    {{- $result = genSelfSignedCertWithKey (index $a 0) (index $a 1) (index $a 2) (int (index $a 3)) (index $a 4) -}}
  {{- else if eq .function "genSignedCert" -}}
    {{- $result = genSignedCert (index $a 0) (index $a 1) (index $a 2) (int (index $a 3)) $authority -}}
  {{- else if eq .function "genSignedCertWithKey" -}}
    {{- $result = genSignedCertWithKey (index $a 0) (index $a 1) (index $a 2) (int (index $a 3)) $authority (index $a 5) -}}
  {{- else -}}
    {{- fail (printf "wrong arguments for %s" .function) -}}
  {{- end -}}
  {{- $_ := set . "result" $result -}}
{{- end -}}
