package kubewright

import (
	"encoding/json"
	"slices"
)

// Project is the project's name.
func Project() string { return engine().opening.Project }

// Stack is the stack's name.
func Stack() string { return engine().opening.Stack }

// Config is a setting of the stack, which must be set. T is anything that encoding/json can read.
func Config[T any](name string) T {
	opening := engine().opening
	if slices.Contains(opening.Secrets, name) {
		fail("the setting %q is secret. Read it with SecretConfig.", name)
	}
	setting, found := opening.Config[name]
	if !found {
		fail("the stack %q has no setting %q. Set it with `kubewright config set`.", opening.Stack, name)
	}
	value, err := convert[T](decoded(setting))
	if text, quoted := setting.(string); err != nil && quoted && json.Unmarshal([]byte(text), &value) == nil {
		return value
	}
	if err != nil {
		fail("the setting %q has the wrong type: %v", name, err)
	}
	return value
}

// ConfigOr is [Config], or fallback if the stack has no such setting.
func ConfigOr[T any](name string, fallback T) T {
	opening := engine().opening
	if _, found := opening.Config[name]; !found && !slices.Contains(opening.Secrets, name) {
		return fallback
	}
	return Config[T](name)
}

// SecretConfig is a secret setting. The engine reads it, and masks it and all that is derived from it.
func SecretConfig(name string) Output[string] {
	if _, plain := engine().opening.Config[name]; !plain {
		return derive[string]("config", name)
	}
	return Secret(String(Config[string](name)))
}
