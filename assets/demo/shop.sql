-- The demo shop's database.
CREATE TABLE products (id integer PRIMARY KEY, name text NOT NULL, glaze text, price integer, stock integer);
INSERT INTO products VALUES
  (1, 'bowl', 'celadon', 24, 12), (2, 'jug', 'tenmoku', 38, 5), (3, 'mug', 'shino', 18, 31),
  (4, 'plate', 'celadon', 22, 16), (5, 'teapot', 'ash', 74, 3), (6, 'vase', NULL, 52, 7);

CREATE TABLE orders (
  id integer PRIMARY KEY AUTOINCREMENT, customer text NOT NULL, product integer REFERENCES products, quantity integer, placed text
);
INSERT INTO orders (customer, product, quantity, placed) VALUES
  ('Ines Moreau', 3, 4, '2025-05-02'), ('Tomasz Wrona', 5, 1, '2025-05-03'), ('Aiko Sato', 1, 2, '2025-05-03'),
  ('Femi Adeyemi', 6, 1, '2025-05-05'), ('Lucía Ortega', 2, 1, '2025-05-06'), ('Ravi Menon', 3, 6, '2025-05-08');
