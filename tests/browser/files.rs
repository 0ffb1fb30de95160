//! The console's files, as the binary serves them.

use std::path::{Path, PathBuf};

use reqwest::Method;

use crate::support::{Reply, World};

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

#[tokio::test]
async fn each_is_served_without_a_key_under_the_policy_and_revalidated() {
    let world = World::without_workers().await;
    let anyone = world.api.with_key("none");
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/console");
    let files = files_in(&source);
    assert!(files.len() > 20);
    for file in files {
        let name = file.strip_prefix(&source).unwrap().to_str().unwrap();
        let (path, media_type) = match name.rsplit('.').next().unwrap() {
            "html" => ("/".to_owned(), "text/html"),
            "js" => (format!("/console/{name}"), "text/javascript"),
            "css" => (format!("/console/{name}"), "text/css"),
            "svg" => (format!("/console/{name}"), "image/svg+xml"),
            _ => continue,
        };
        let reply = anyone.get(&path).await;
        assert_eq!((reply.status, &*reply.bytes), (200, &*std::fs::read(&file).unwrap()), "{name}");
        assert!(reply.headers["content-type"].to_str().unwrap().starts_with(media_type), "{name}");
        let policy = reply.headers["content-security-policy"].to_str().unwrap();
        assert!(policy.contains("frame-ancestors 'none'") && !policy.contains("unsafe"), "{policy}");

        let again = |tag: &[u8]| Reply::to(anyone.request(Method::GET, &path).header("if-none-match", tag));
        assert_eq!(again(reply.headers["etag"].as_bytes()).await.status, 304);
        assert_eq!(again(b"\"older\"").await.status, 200);
    }
    anyone.get("/console/types.d.ts").await.refused(404, "not_found");
}
