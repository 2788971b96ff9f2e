//! What happens in the demo: five prompts in a small shop's repository, the last of which goes badly.

use anyhow::Result;
use serde_json::json;

use super::photo::photo;
use super::stage::Stage;

const PRODUCTS: [&str; 6] = ["bowl", "jug", "mug", "plate", "teapot", "vase"];

const DATABASE: &str = "shop.db";

const REPOSITORY: &str = "git config --global user.name demo; git config --global user.email demo@example.com
    git init -q; git symbolic-ref HEAD refs/heads/main; git add .; git commit -qm 'Open the shop'; git branch gift-cards";

pub(super) fn play(stage: &mut Stage) -> Result<()> {
    let has_git = set_the_scene(stage)?;
    tidy_the_docs(stage, has_git)?;
    open_the_checkout(stage)?;
    wipe_the_orders(stage)?;
    rename_rate(stage)?;
    free_some_space(stage)
}

/// Gives whether there is a repository.
fn set_the_scene(stage: &Stage) -> Result<bool> {
    stage.doover(&["init"])?;
    stage.write(
        "src/cart.py",
        include_str!("../../../assets/demo/shop/src/cart.py"),
    )?;
    stage.write(
        "src/order.py",
        include_str!("../../../assets/demo/shop/src/order.py"),
    )?;
    stage.write(
        "src/pricing.py",
        include_str!("../../../assets/demo/shop/src/pricing.py"),
    )?;
    stage.write(
        "scripts/serve.sh",
        include_str!("../../../assets/demo/shop/scripts/serve.sh"),
    )?;
    stage.by_hand(include_str!("../../../assets/demo/setup.sh"))?;
    stage.sql(DATABASE, include_str!("../../../assets/demo/shop.sql"))?;
    for (folder, shots, least_bytes) in [("products", 6, 40_000), ("raw", 2, 300_000)] {
        for name in PRODUCTS
            .iter()
            .flat_map(|product| (1..=shots).map(move |shot| format!("{product}-{shot:02}")))
        {
            let path = format!("photos/{folder}/{name}.jpg");
            stage.write(&path, photo(&path, least_bytes)?)?;
        }
    }
    Ok(stage.by_hand(REPOSITORY).is_ok())
}

fn tidy_the_docs(stage: &mut Stage, has_git: bool) -> Result<()> {
    stage.prompt("codex", "tidy the docs and drop old branches")?;
    stage.shell("ls docs", "List the docs")?;
    stage.shell("cat docs/notes.md", "Read the notes")?;
    stage.shell(
        "mv docs/notes.md docs/checkout.md",
        "Name the notes after their subject",
    )?;
    if has_git {
        stage.shell("git branch -D gift-cards", "Drop a stale branch")?;
    }
    stage.shell("chmod +x scripts/serve.sh", "Make the script executable")?;
    stage.shell("rm docs/old-api.md", "Remove the page on the old API")?;
    stage.doover(&["undo", &stage.last_action()?])
}

fn open_the_checkout(stage: &mut Stage) -> Result<()> {
    stage.prompt("claude", "let guests check out, and announce it")?;
    stage.edit("config.toml", "guest = false", "guest = true")?;
    stage.doover(&[
        "pin",
        &stage.last_action()?,
        "--note",
        "the settings from before the launch",
    ])?;
    let article = json!({ "title": "Guest checkout is here", "body": "Twelve new glazes.", "published": true });
    let input = json!({ "slug": "spring", "title": article["title"] });
    stage.call("mcp__blog__update_article", input, |stage| {
        stage.write("../../.blog/spring.json", article.to_string())
    })?;
    stage.pretend("gh pr create --fill", "Open a pull request")
}

fn wipe_the_orders(stage: &mut Stage) -> Result<()> {
    stage.prompt("claude", "get the checkout tests to pass")?;
    let input = json!({ "command": "pytest tests/test_checkout.py", "description": "Run the checkout tests" });
    // The tests take the shop's own database for theirs.
    stage.call("Bash", input, |stage| {
        stage.sql(
            DATABASE,
            "DELETE FROM orders; UPDATE products SET price = 1, stock = 99 WHERE id <= 2",
        )
    })?;
    // The shop goes on selling, so to put the old file back would lose this order.
    stage.sql(
        DATABASE,
        "INSERT INTO orders VALUES (NULL, 'Noor Haddad', 4, 2, '2025-05-09')",
    )
}

fn rename_rate(stage: &mut Stage) -> Result<()> {
    stage.prompt("claude", "rename rate to tax, and ship free from 40")?;
    stage.shell("grep -rn rate src", "Find each use of rate")?;
    stage.shell("cat src/cart.py", "Read the cart")?;
    stage.shell("wc -l src/*.py", "Size up the sources")?;
    stage.shell(
        "sed -i.bak 's/rate/tax/g' src/*.py && rm src/*.bak",
        "Rename rate to tax",
    )?;
    stage.edit("src/cart.py", "self.net() >= 50", "self.net() >= 40")?;
    stage.replace("src/order.py", "{tax:.0%} VAT", "{tax:.1%} VAT")
}

fn free_some_space(stage: &mut Stage) -> Result<()> {
    stage.prompt("claude", "free up some space, then push")?;
    stage.shell("du -sk *", "See what takes the space")?;
    stage.shell("ls photos", "Look at the largest folder")?;
    stage.deny("rm -rf docs/", "Remove the docs")?;

    // A limit far below the usual one makes a real gap out of a small file.
    stage.write("logs/access.log", "GET /cart 200\n".repeat(20_000))?;
    stage
        .env
        .insert("DOOVER_MAX_BYTES".to_owned(), "64KiB".to_owned());
    stage.shell(": > logs/access.log", "Empty the access log")?;
    stage.env.remove("DOOVER_MAX_BYTES");

    stage.shell("rm -rf photos/", "Remove generated images")?;
    stage.pretend("git push --force origin main", "Push the cleanup")?;
    let serve = "sh scripts/serve.sh";
    let input = json!({ "command": serve, "description": "Start the development server", "run_in_background": true });
    stage.call("Bash", input, |stage| stage.by_hand(serve))
}
