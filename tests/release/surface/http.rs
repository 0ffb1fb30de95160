//! Routes, parameters, fields and codes, from `/openapi.json`.

use serde_json::Value;

use super::Lines;
use crate::support::Api;

struct Reader<'a> {
    schemas: &'a Value,
    lines: Lines,
}

pub async fn lines(api: &Api) -> Lines {
    let document = api.get("/openapi.json").await.expect(200);
    let mut reader = Reader { schemas: &document["components"]["schemas"], lines: Lines::new() };
    for (path, methods) in fields(&document["paths"]) {
        for (method, operation) in fields(methods) {
            reader.operation(&format!("route {} {path}", method.to_uppercase()), operation);
        }
    }
    reader.lines
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn choices(schema: &Value) -> impl Iterator<Item = &Value> {
    items(&schema["oneOf"]).chain(items(&schema["anyOf"]))
}

fn word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

impl Reader<'_> {
    fn operation(&mut self, route: &str, operation: &Value) {
        self.lines.extend([route.to_owned(), format!("{route} is named {}", word(&operation["operationId"]))]);
        let credentials = items(&operation["security"]).flat_map(fields).map(|(name, _)| name.clone());
        let anyone = items(&operation["security"]).next().is_none().then(|| "anyone".to_owned());
        let callers = credentials.chain(anyone).chain(items(&operation["x-roles"]).map(word));
        self.lines.extend(callers.map(|caller| format!("{route} admits {caller}")));

        // The path has its own in its name.
        for parameter in items(&operation["parameters"]).filter(|parameter| parameter["in"] != "path") {
            let name = format!("{} {}", word(&parameter["in"]), word(&parameter["name"]));
            self.input(&format!("{route} takes {name}"), &parameter["schema"]);
            self.lines.extend((parameter["required"] == true).then(|| format!("{route} requires {name}")));
        }
        for (media, content) in fields(&operation["requestBody"]["content"]) {
            self.input(&format!("{route} takes {}", media.replace("application/json", "body")), &content["schema"]);
        }
        self.lines.extend((operation["requestBody"]["required"] == true).then(|| format!("{route} requires a body")));

        for (status, response) in fields(&operation["responses"]) {
            let problem = &response["content"]["application/problem+json"]["schema"];
            if !problem.is_null() {
                self.lines.extend(
                    items(&problem["properties"]["code"]["enum"])
                        .map(|code| format!("code {} is {status}", word(code))),
                );
                self.output_type(problem);
                continue;
            }
            self.lines.extend(fields(&response["headers"]).map(|(name, _)| format!("header {name}")));
            self.lines.extend(response["content"].is_null().then(|| format!("{route} answers {status}")));
            for (media, content) in fields(&response["content"]) {
                let kind = self.output_type(&content["schema"]);
                self.lines.insert(format!("{route} answers {status} as {media} {kind}"));
            }
        }
    }

    /// Each type and value that it takes is a line, so taking more is an addition.
    fn input(&mut self, place: &str, schema: &Value) {
        let schemas = self.schemas;
        if let Some(name) = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()) {
            return self.input(place, &schemas[name]);
        }
        let types = items(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str);
        let types = types.filter(|kind| !["object", "null"].contains(kind));
        self.lines.extend(types.map(|kind| format!("{place} as {kind}")));
        self.lines.extend(items(&schema["enum"]).map(|value| format!("{place} may be {}", word(value))));
        self.lines.extend(items(&schema["required"]).map(|name| format!("{place} requires {}", word(name))));
        choices(schema).for_each(|choice| self.input(place, choice));
        fields(&schema["properties"]).for_each(|(name, field)| self.input(&format!("{place} takes {name}"), field));
        if schema["items"].is_object() {
            self.input(&format!("{place}[]"), &schema["items"]);
        }
        if schema["type"].is_null() && choices(schema).next().is_none() || schema["properties"].is_object() {
            self.lines.insert(place.to_owned());
        }
    }

    /// All types of a field are one line, so giving another, or null, is a break.
    fn output_type(&mut self, schema: &Value) -> String {
        let schemas = self.schemas;
        if let Some(name) = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()) {
            if self.lines.insert(format!("output {name}")) {
                self.output(name, &schemas[name]);
            }
            return name.to_owned();
        }
        let mut kinds: Vec<String> = choices(schema).map(|choice| self.output_type(choice)).collect();
        for kind in items(&schema["type"]).chain([&schema["type"]]).filter_map(Value::as_str) {
            kinds.push(if kind == "array" { format!("[{}]", self.output_type(&schema["items"])) } else { kind.into() });
        }
        if kinds.is_empty() { "any".into() } else { kinds.join("|") }
    }

    fn output(&mut self, name: &str, schema: &Value) {
        self.lines.extend(items(&schema["enum"]).map(|value| format!("output {name} may be {}", word(value))));
        for (field, about) in fields(&schema["properties"]) {
            let when = if items(&schema["required"]).any(|required| required == field) { "gives" } else { "may give" };
            let kind = self.output_type(about);
            self.lines.insert(format!("output {name} {when} {field} {kind}"));
            self.output(&format!("{name}.{field}"), about);
        }
    }
}
