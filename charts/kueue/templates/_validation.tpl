{{/*
These templates refuse a configuration with which the manager would not start, so that Helm fails at once and names
the key. The checks of single values are driven by files/configuration-rules.json, which `make generate` derives from
the manager's types. _relations.tpl has the rules that span several values.
*/}}

{{/* Takes (list . CONFIGURATION). It fails, or renders nothing. */}}
{{- define "kueue.validateConfig" -}}
{{- $rules := (first .).Files.Get "files/configuration-rules.json" | fromJson }}
{{- $config := last . | deepCopy }}
{{- if eq (toString $config.apiVersion) "config.kueue.x-k8s.io/v1beta1" }}
{{- include "kueue.convertConfig" $config }}
{{- end }}
{{- include "kueue.checkValue" (list "" $config $rules.schema) }}
{{- include "kueue.checkRelations" (list $config $rules (first .).Release.Namespace) }}
{{- end }}

{{/* Takes (list PATH PROBLEM). */}}
{{- define "kueue.refuse" -}}
{{- fail (printf "managerConfig: %s: %s" (first . | trimPrefix ".") (last .)) }}
{{- end }}

{{/* Edits a v1beta1 configuration until the rules of v1beta2 apply to it, as the manager does. */}}
{{- define "kueue.convertConfig" -}}
{{- $_ := set (unset . "queueVisibility") "apiVersion" "config.kueue.x-k8s.io/v1beta2" }}
{{- if kindIs "map" .integrations }}
{{- $_ = unset .integrations "podOptions" }}
{{- end }}
{{- range $name, $block := pick . "fairSharing" "waitForPodsReady" }}
{{- if kindIs "map" $block }}
{{- if not (kindIs "invalid" $block.enable) }}
{{- include "kueue.checkValue" (list (print $name ".enable") $block.enable (dict "type" "boolean")) }}
{{- end }}
{{- $_ = unset $block "enable" }}
{{- if and (eq $name "fairSharing") (not $block.preemptionStrategies) }}
{{- $_ = set $block "preemptionStrategies" (list "LessThanInitialShare") }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* Checks a value, and all that it holds, against a JSON schema. Takes (list PATH VALUE SCHEMA). */}}
{{- define "kueue.checkValue" -}}
{{- $path := index . 0 }}
{{- $value := index . 1 }}
{{- $schema := index . 2 }}
{{- $shown := toJson $value }}
{{- $type := get (dict "map" "object" "slice" "array" "string" "string" "bool" "boolean" "invalid" "null") (kindOf $value) | default "number" }}
{{- $types := kindIs "slice" $schema.type | ternary $schema.type (list $schema.type) }}
{{- $isInteger := and (eq $type "number") (eq (floor $value) (float64 $value)) }}
{{- if not (or (has $type $types) (and $isInteger (has "integer" $types))) }}
{{- include "kueue.refuse" (list $path (printf "must be of type %s, not %s" (join " or " $types) $shown)) }}
{{- end }}
{{- with $schema.enum | default (compact (list $schema.const)) }}
{{- if not (has $value .) }}
{{- include "kueue.refuse" (list $path (printf "%s is not one of %s" $shown (join ", " .))) }}
{{- end }}
{{- end }}
{{- if and (hasKey $schema "x-refused") (ne $shown (toJson $schema.default)) }}
{{- include "kueue.refuse" (list $path (print "is not supported: " (get $schema "x-refused"))) }}
{{- end }}
{{- if eq $type "object" }}
{{- include "kueue.checkObject" . }}
{{- else if eq $type "array" }}
{{- range $index, $item := $value }}
{{- include "kueue.checkValue" (list (printf "%s[%d]" $path $index) $item $schema.items) }}
{{- end }}
{{- else if ne $type "boolean" }}
{{- include "kueue.checkScalar" . }}
{{- end }}
{{- end }}

{{/* As in the manager, a null or an empty string counts as an absent key, and is removed. An empty duration does not. */}}
{{- define "kueue.checkObject" -}}
{{- $path := index . 0 }}
{{- $object := index . 1 }}
{{- $schema := index . 2 }}
{{- range $name, $value := $object }}
{{- $inner := print $path "." $name }}
{{- $property := get ($schema.properties | default dict) $name }}
{{- if $property }}
{{- $isText := and (eq (toString $property.type) "string") (ne (get $property "$comment") "duration") }}
{{- if or (kindIs "invalid" $value) (and $isText (eq (toJson $value) `""`)) }}
{{- $_ := unset $object $name }}
{{- else }}
{{- include "kueue.checkValue" (list $inner $value $property) }}
{{- end }}
{{- else if kindIs "map" $schema.additionalProperties }}
{{- include "kueue.checkScalar" (list $inner $name ($schema.propertyNames | default dict)) }}
{{- include "kueue.checkValue" (list $inner $value $schema.additionalProperties) }}
{{- else if not $schema.additionalProperties }}
{{- include "kueue.refuse" (list $inner (print "unknown key; use one of " (keys $schema.properties | sortAlpha | join ", "))) }}
{{- end }}
{{- end }}
{{- range $name := $schema.required }}
{{- if not (hasKey $object $name) }}
{{- include "kueue.refuse" (list (print $path "." $name) "is required") }}
{{- end }}
{{- end }}
{{- end }}

{{/* Checks a string or a number. */}}
{{- define "kueue.checkScalar" -}}
{{- $value := index . 1 }}
{{- $schema := index . 2 }}
{{- $isString := kindIs "string" $value }}
{{- $text := $isString | ternary $value (toJson $value) }}
{{- $format := get $schema "x-format" | default dict }}
{{- $spelling := get $schema "$comment" }}
{{- $longest := $schema.maxLength | default $format.longest }}
{{- $problem := "" }}
{{- if and (eq $spelling "duration") (not $isString) }}
{{- if and $value (lt (float64 $value) 1e6) }}
{{- $problem = "counts nanoseconds, as it has no unit" }}
{{- end }}
{{- else if and $format (not (regexMatch $format.pattern $text)) }}
{{- $problem = print "is not " $format.expected }}
{{- else if eq $spelling "duration" }}
{{- $seconds := include "kueue.seconds" $text | float64 }}
{{- if or (and $seconds (hasPrefix "-" $text)) (gt $seconds 9223372036.85) }}
{{- $problem = "must be from 0s to 2562047h" }}
{{- end }}
{{- else if and (eq $spelling "address") (gt (splitList ":" $text | last | atoi) 65535) }}
{{- $problem = "has a port above 65535" }}
{{- else if and $longest (gt (len $text) (int $longest)) }}
{{- $problem = printf "is longer than %d characters" (int $longest) }}
{{- else if lt (len $text) (int $schema.minLength) }}
{{- $problem = "must not be empty" }}
{{- else if and (hasKey $schema "minimum") (lt (float64 $value) $schema.minimum) }}
{{- $problem = printf "must be at least %d" (int $schema.minimum) }}
{{- else if and (hasKey $schema "maximum") (gt (float64 $value) $schema.maximum) }}
{{- $problem = printf "must be at most %d" (int $schema.maximum) }}
{{- end }}
{{- with $problem }}
{{- include "kueue.refuse" (list (first $) (print (toJson $value) " " .)) }}
{{- end }}
{{- end }}

{{/* The seconds in a valid duration, without its sign. */}}
{{- define "kueue.seconds" -}}
{{- $units := dict "ns" 1e-9 "us" 1e-6 "µs" 1e-6 "μs" 1e-6 "ms" 1e-3 "s" 1 "m" 60 "h" 3600 }}
{{- $seconds := 0.0 }}
{{- range regexFindAll "[0-9.]+[^0-9.]+" . -1 }}
{{- $seconds = addf $seconds (mulf (regexFind "[0-9.]+" .) (get $units (regexFind "[^0-9.]+" .))) }}
{{- end }}
{{- $seconds }}
{{- end }}
