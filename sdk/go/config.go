package kubewright

import "slices"

// Project is the project's name.
func Project() string { return engine().invocation.Project }

// Stack is the stack's name.
func Stack() string { return engine().invocation.Stack }

// settings lists all that each setting can stand for. Without that list, ConfigOr would silently give every fallback.
func settings() map[string][]JSON {
	readings := engine().invocation.Readings
	if readings == nil {
		fail("the project's SDK is newer than this kubewright. Upgrade kubewright, or run `kubewright sdk`.")
	}
	return readings
}

// Config is a setting of the stack, which must be set. T is anything that encoding/json can read.
func Config[T any](name string) T {
	invocation := engine().invocation
	if slices.Contains(invocation.Secrets, name) {
		fail("the setting %q is secret. Read it with SecretConfig.", name)
	}
	readings, found := settings()[name]
	if !found {
		fail("the stack %q has no setting %q. Set it with `kubewright config set`.", invocation.Stack, name)
	}
	for _, reading := range readings {
		if value, err := convert[T](decoded(reading)); err == nil {
			return value
		}
	}
	value, err := convert[T](decoded(readings[0]))
	fail("the setting %q has the wrong type: %v", name, err)
	return value
}

// ConfigOr is [Config], or fallback if the stack has no such setting.
func ConfigOr[T any](name string, fallback T) T {
	if _, found := settings()[name]; !found && !slices.Contains(engine().invocation.Secrets, name) {
		return fallback
	}
	return Config[T](name)
}

// SecretConfig is a secret setting. The engine reads it, and masks it and all that is derived from it.
func SecretConfig(name string) Output[string] {
	if _, plain := settings()[name]; !plain {
		return derive[string]("config", name)
	}
	return Secret(String(Config[string](name)))
}
