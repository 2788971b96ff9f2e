# typed: strict
# frozen_string_literal: true

# Installs doover from the archives of a release.
class Doover < Formula
  desc "Undo for what coding agents do in a shell"
  homepage "@HOMEPAGE@"
  version "@VERSION@"
  license all_of: ["Apache-2.0", "CC0-1.0"]

  on_macos do
    on_arm do
      url "@ADDRESS@/doover-aarch64-apple-darwin.tar.gz"
      sha256 "@doover-aarch64-apple-darwin.tar.gz@"
    end
    on_intel do
      url "@ADDRESS@/doover-x86_64-apple-darwin.tar.gz"
      sha256 "@doover-x86_64-apple-darwin.tar.gz@"
    end
  end

  on_linux do
    on_arm do
      url "@ADDRESS@/doover-aarch64-unknown-linux-gnu.tar.gz"
      sha256 "@doover-aarch64-unknown-linux-gnu.tar.gz@"
    end
    on_intel do
      url "@ADDRESS@/doover-x86_64-unknown-linux-gnu.tar.gz"
      sha256 "@doover-x86_64-unknown-linux-gnu.tar.gz@"
    end
  end

  #: () -> void
  def install
    bin.install "doover"
    man1.install Dir["man/*.1"]
    bash_completion.install "completions/doover.bash" => "doover"
    zsh_completion.install "completions/_doover"
    fish_completion.install "completions/doover.fish"
  end

  #: () -> String
  def caveats
    "Run `doover init --all` to protect your agents, and `doover doctor` after each upgrade."
  end

  test do
    (testpath/"project/notes.txt").write "mine"
    cd "project" do
      with_env(DOOVER_MIN_FREE_BYTES: "0") do
        system bin/"doover", "run", "--", "rm", "notes.txt"
        system bin/"doover", "undo"
      end
    end
    assert_equal "mine", (testpath/"project/notes.txt").read
  end
end
