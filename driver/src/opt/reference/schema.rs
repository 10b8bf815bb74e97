//! A JSON Schema as a page, with a table for each object.

use itertools::Itertools;
use serde_json::Value;

use super::escaped;
use crate::report::facts::list;

pub fn sections(schema: &Value) -> String {
    let named = schema["$defs"].as_object().into_iter().flatten();
    let named = named.map(|(name, definition)| format!("\n## {name}\n{}", section(definition))).join("");
    let preface = "These are the keys of a project's `manifest.json`, which [manifest.schema.json](manifest.schema.json) \
                   describes too. A key in italics may be absent.";
    format!("\n{preface}\n{}{named}", section(schema))
}

fn prose(schema: &Value) -> String {
    escaped(&schema["description"].as_str().unwrap_or_default().replace('\n', " "))
}

fn section(schema: &Value) -> String {
    let key = |(name, value): (&String, &Value)| {
        let mark = if list(&schema["required"]).iter().any(|required| required == name) { "" } else { "*" };
        format!("| {mark}`{name}`{mark} | {} | {} |\n", type_of(value), prose(value))
    };
    let value = |choice: &Value| {
        format!("| {} | {} |\n", type_of(choice.pointer("/properties/kind").unwrap_or(choice)), prose(choice))
    };
    let body = match (schema["properties"].as_object(), schema["oneOf"].as_array()) {
        (Some(keys), _) => format!("| Key | Type | Holds |\n|---|---|---|\n{}", keys.iter().map(key).join("")),
        (_, Some(choices)) => format!("| Value | Means |\n|---|---|\n{}", choices.iter().map(value).join("")),
        _ => format!("One of {}.\n", type_of(schema)),
    };
    format!("\n{}\n\n{body}", prose(schema))
}

fn type_of(schema: &Value) -> String {
    if let Some((_, name)) = schema["$ref"].as_str().and_then(|target| target.rsplit_once('/')) {
        return format!("[{name}](#{})", name.to_lowercase());
    }
    let mut values = list(&schema["enum"]).iter().chain(schema.get("const")).filter_map(Value::as_str).peekable();
    if values.peek().is_some() {
        return values.map(|value| format!("`{value}`")).join(", ");
    }
    let named = |name: &str| match name {
        "array" if schema["items"].is_object() => format!("list of {}", type_of(&schema["items"])),
        "array" => format!("[{}]", list(&schema["prefixItems"]).iter().map(type_of).join(", ")),
        "object" if schema["additionalProperties"].is_object() => {
            format!("map of {}", type_of(&schema["additionalProperties"]))
        }
        _ => name.to_owned(),
    };
    let names = list(&schema["type"]).iter().chain([&schema["type"]]).filter_map(Value::as_str);
    names.map(named).chain(list(&schema["anyOf"]).iter().map(type_of)).join(" or ")
}
