# The rest of the demo's project. It runs in the project's folder, with a scratch HOME.
mkdir -p docs logs photos/products photos/raw

cat > README.md <<'END'
# Shop

A small shop for hand-thrown pottery. `scripts/serve.sh` starts it.
END
cat > docs/notes.md <<'END'
# Checkout

- Ask for the address **after** the basket is confirmed.
- Show shipping before the last step.
END
cat > docs/old-api.md <<'END'
# The old API

`GET /v1/cart` is kept for the market stall's till.
END
cat > config.toml <<'END'
[shop]
name = "Kiln & Co"
currency = "EUR"

[checkout]
guest = false
retries = 3
END
cat > photos/captions.md <<'END'
# Captions

Written at the shoot. **The only copy:** `photos/` is not in git.

## Mugs

- `mug-01.jpg` Speckled stoneware, 350 ml, in morning light
- `mug-02.jpg` The same, from above, with coffee

## Bowls

- `bowl-01.jpg` Ash glaze, with the thumb mark showing
- `bowl-02.jpg` A nest of three, for the front page

## To do

1. Reshoot the tall vase against linen.
2. Send the raw files to the printer by *Friday*.
END
printf '%s\n' photos/ logs/ var/ shop.db > .gitignore

mkdir -p "$HOME/.blog" "$DOOVER_HOME/registry.d"
echo '{"title":"Our spring collection","body":"Twelve new glazes.","published":true}' > "$HOME/.blog/spring.json"
cat > "$DOOVER_HOME/registry.d/blog.yaml" <<'END'
rules:
  - id: blog
    match: {tool: mcp__blog__update_article}
    effect: externalizing
    resource:
      key: slug
      read: [sh, -c, 'cat "$HOME/.blog/$DOOVER_KEY.json"']
      write: [sh, -c, 'cat > "$HOME/.blog/$DOOVER_KEY.json"']
END
